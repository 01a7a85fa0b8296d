#include "query/analysis/status/copy_hits.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/code_ranges.h"
#include "query/analysis/code/statement_rows.h"
#include "query/analysis/code/units.h"
#include "query/analysis/status/guards.h"
#include "query/analysis/status/sample_hits.h"

static bool is_at_join(const struct index *index, uint32_t offset)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_BLOCKS, offset);
	return row < index_block_count(index) && index_block(index, row)->offset == offset &&
	       (index_block(index, row)->flags & BLOCK_JOINS);
}

// The end of the bytes from `at` on that ran, or of those that did not.
static uint32_t stretch_end(const struct bitmap *hits, uint32_t at, uint32_t end)
{
	uint64_t flip = bitmap_has(hits, at) ? UINT64_MAX : 0;
	for (uint64_t byte = at; byte < end && byte < hits->size; byte = (byte | 63) + 1) {
		uint64_t others = (hits->words[byte / 64] ^ flip) >> byte % 64;
		if (others)
			return (uint32_t)LESSER(byte + (unsigned)__builtin_ctzll(others), end);
	}
	return end;
}

static bool ran_whole(const struct view *view, const struct code_range *ranges, uint32_t count)
{
	for (const struct code_range *range = ranges; range < ranges + count; range++) {
		uint32_t end = range->offset + range->size;
		if (!bitmap_has(&view->hits, range->offset) ||
		    stretch_end(&view->hits, range->offset, end) != end)
			return false;
	}
	return true;
}

static bool has_own_call(const struct index *index, struct code_range code)
{
	uint32_t row = range_first_call(index, code);
	return row != NONE && !call_resumes_unwinding(index, row);
}

// Calls, stores and branches are never made early on a guess.
static bool ran_firm_instruction(const struct index *index, const struct view *view,
                                 struct code_range range, bool trusts_tests)
{
	for (uint32_t at = range.offset, end; at < range.offset + range.size; at = end) {
		end = stretch_end(&view->hits, at, range.offset + range.size);
		struct code_range code = { at, end - at };
		if (bitmap_has(&view->hits, at) &&
		    (has_own_call(index, code) || range_has_store(index, code) ||
		     (trusts_tests && range_count_branches(index, code))))
			return true;
	}
	return false;
}

static bool has_tests(const struct index *index, const struct code_range *ranges, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (range_count_branches(index, ranges[i]))
			return true;
	return false;
}

// Whether two ways lead into the block, those round a loop aside.
static bool follows_merge(const struct index *index, uint32_t body, uint32_t row)
{
	const struct block *join = index_block(index, row);
	if (!(join->flags & BLOCK_JOINS))
		return false;
	if (join->dominator == NONE)
		return true;
	// A loop is entered from its dominator alone, and comes round from a block that it
	// dominates.
	unsigned ways_in = row && (index_block(index, row - 1)->flags & BLOCK_FALLS),
	         ways_round = 0;
	struct span blocks = index_body_code(index, body)->blocks;
	for (uint32_t other = blocks.first; other < blocks.first + blocks.count; other++) {
		const struct block *from = index_block(index, other);
		if (!(from->flags & BLOCK_JUMPS) ||
		    from->offset + (uint32_t)block_jump(from->flags) != join->offset)
			continue;
		uint32_t above = other;
		for (uint32_t left = blocks.count; left && above != NONE && above != row; left--)
			above = index_block(index, above)->dominator;
		*(above == row ? &ways_round : &ways_in) += 1;
	}
	return ways_in != 1 || !ways_round;
}

// The block that holds the offset, if ways meet there; else NONE. Its body may be a cold part.
static uint32_t merge_at(const struct index *index, uint32_t offset, uint32_t *body)
{
	*body = index_body_at(index, index_facts(index)->code_base + offset);
	uint32_t row = *body == NONE ? NONE : body_block_before(index, *body, offset);
	return row != NONE && follows_merge(index, *body, row) ? row : NONE;
}

// gcc has two branches that end alike share that end, and keeps the place of one. So a copy that
// did its work only in a block where ways meet may have done it for the other.
static bool ran_only_in_merge(const struct index *index, const struct view *view, uint32_t copy,
                              uint32_t entry)
{
	// What the compiler writes itself, such as the initialiser of globals, has no branches.
	if (index_function(index, index_copy_caller(index, copy))->flags & FUNCTION_ARTIFICIAL)
		return false;
	uint32_t body, first = merge_at(index, entry, &body);
	if (first == NONE)
		return false;
	// A third branch may join the shared end later.
	uint32_t last = first;
	while ((index_block(index, last)->flags & (BLOCK_FALLS | BLOCK_JUMPS)) == BLOCK_FALLS &&
	       last + 1 < index_block_count(index) && follows_merge(index, body, last + 1))
		last++;
	uint32_t merge_end = index_block(index, last)->offset + index_block(index, last)->size;
	struct span ranges = index_copy_ranges(index, copy);
	for (uint32_t i = 0; i < ranges.count; i++) {
		struct code_range range = *index_range(index, ranges.first + i);
		uint32_t end = range.offset + range.size;
		uint32_t before = LESSER(end, index_block(index, first)->offset);
		uint32_t after = GREATER(range.offset, merge_end);
		if ((range.offset < before &&
		     ran_firm_instruction(
		             index, view,
		             (struct code_range){ range.offset, before - range.offset }, true)) ||
		    (after < end &&
		     ran_firm_instruction(index, view, (struct code_range){ after, end - after },
		                          true)))
			return false;
	}
	return true;
}

// An instruction without a place gets that of the code before it, which may be another branch's.
static bool has_own_place(const struct index *index, uint32_t block, uint32_t offset)
{
	const struct line *line = index_line_at(index, index_facts(index)->code_base + offset);
	return line && line->offset >= index_block(index, block)->offset;
}

// Whether a call or a store of it ran in a block that only one way leads to.
static bool did_own_work(const struct index *index, const struct view *view, uint32_t copy)
{
	struct span ranges = index_copy_ranges(index, copy);
	for (uint32_t i = 0; i < ranges.count; i++) {
		struct code_range range = *index_range(index, ranges.first + i);
		for (uint32_t at = range.offset, end; at < range.offset + range.size; at = end) {
			uint32_t row = block_before(index, at), body;
			end = range.offset + range.size;
			if (row + 1 < index_block_count(index))
				end = LESSER(end, index_block(index, row + 1)->offset);
			struct code_range code = { at, end - at };
			if (row != NONE && ran_firm_instruction(index, view, code, false) &&
			    (has_own_call(index, code) || has_own_place(index, row, at)) &&
			    merge_at(index, at, &body) == NONE)
				return !copy_is_borrowed_part(index, copy);
		}
	}
	return false;
}

bool hits_prove_copy(const struct index *index, const struct view *view, uint32_t copy,
                     bool is_in_doubt)
{
	if (view->watch != WATCH_ADDRESSES)
		return samples_prove_copy(index, view, copy, is_in_doubt);
	// gcc merges equal code and keeps the place of one side, so there it takes the entry too.
	uint32_t entry = copy_entry_offset(index, copy);
	if (entry != NONE && !bitmap_has(&view->hits, entry))
		return false;
	// Link-time optimisation loses many entries that were not merged, or all. So do some flags.
	if (entry == NONE && copy_is_from_gcc(index, copy))
		return ((index_facts(index)->flags & BINARY_LTO) ||
		        !index_copy_entry_count(index)) &&
		       did_own_work(index, view, copy);
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	if (entry != NONE &&
	    (copy_is_borrowed_part(index, copy) || ran_only_in_merge(index, view, copy, entry)))
		return false;
	bool is_in_place = !is_in_doubt && (entry == NONE || !copy_lacks_guard(index, copy, entry));
	// Where paths join at its entry, its tests may be those of another path.
	bool trusts_tests = entry == NONE || (is_in_place && !is_at_join(index, entry) &&
	                                      !copy_may_hold_guard(index, copy, entry));
	if (is_in_place && ran_whole(view, ranges, span.count) &&
	    (trusts_tests || !has_tests(index, ranges, span.count)) &&
	    !copy_may_be_guessed(index, copy, ranges->offset))
		return true;
	for (uint32_t i = 0; i < span.count; i++)
		if (ran_firm_instruction(index, view, ranges[i], trusts_tests))
			return true;
	return false;
}

// The like ends of two arms become one block, which keeps the marks of one.
static bool ends_shared_arm(const struct index *index, uint32_t copy, uint32_t entry)
{
	uint32_t body;
	return merge_at(index, entry, &body) != NONE && copy_ends_arm(index, copy);
}

bool empty_copy_has_hit(const struct index *index, const struct view *view, uint32_t copy)
{
	// A mark at the end of one block has the address of the next, which others may lead to.
	uint32_t entry = view->watch == WATCH_ADDRESSES ? copy_entry_offset(index, copy) : NONE;
	return entry != NONE && !index_copy_ranges(index, copy).count &&
	       bitmap_has(&view->hits, entry) && !is_at_join(index, entry);
}

bool entry_proves_copy(const struct index *index, uint32_t copy)
{
	uint32_t entry = copy_entry_offset(index, copy);
	return !copy_may_be_guessed(index, copy, entry) && !ends_shared_arm(index, copy, entry) &&
	       !copy_lacks_guard(index, copy, entry);
}
