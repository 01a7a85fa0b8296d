#include "query/analysis/status/copy_hits.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/code_ranges.h"

static uint32_t entry_of(const struct index *index, uint32_t copy)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_COPY_ENTRIES, copy);
	if (row == index_copy_entry_count(index) || index_copy_entry(index, row)->copy != copy)
		return NONE;
	return index_copy_entry(index, row)->offset;
}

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

// Calls, stores and branches are never made early on a guess.
static bool ran_firm_instruction(const struct index *index, const struct view *view,
                                 struct code_range range, bool trusts_tests)
{
	for (uint32_t at = range.offset, end; at < range.offset + range.size; at = end) {
		end = stretch_end(&view->hits, at, range.offset + range.size);
		struct code_range code = { at, end - at };
		if (bitmap_has(&view->hits, at) &&
		    (range_has_call(index, code) || range_has_store(index, code) ||
		     (trusts_tests && range_count_branches(index, code))))
			return true;
	}
	return false;
}

static bool should_have_entry(const struct index *index, uint32_t copy)
{
	uint32_t unit = index_body(index, index_copy(index, copy)->body)->unit;
	return index_copy_entry_count(index) && unit != NONE &&
	       !(index_unit(index, unit)->flags & UNIT_UNOPTIMISED) &&
	       starts_with(index_string(index, index_unit(index, unit)->producer), "GNU");
}

static bool has_tests(const struct index *index, const struct code_range *ranges, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (range_count_branches(index, ranges[i]))
			return true;
	return false;
}

bool hits_prove_copy(const struct index *index, const struct view *view, uint32_t copy,
                     bool is_in_doubt)
{
	// A sample says nothing of the code around it.
	if (view->watch != WATCH_ADDRESSES)
		return true;
	// gcc merges equal code and keeps the place of one side, so there it takes the entry too.
	uint32_t entry = entry_of(index, copy);
	if (entry != NONE ? !bitmap_has(&view->hits, entry) : should_have_entry(index, copy))
		return false;
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	// Where paths join at its entry, its tests may be those of another path.
	bool trusts_tests = entry == NONE || !is_at_join(index, entry);
	if (!is_in_doubt && ran_whole(view, ranges, span.count) &&
	    (trusts_tests || !has_tests(index, ranges, span.count)))
		return true;
	for (uint32_t i = 0; i < span.count; i++)
		if (ran_firm_instruction(index, view, ranges[i], trusts_tests))
			return true;
	return false;
}

bool entry_proves_copy(const struct index *index, const struct view *view, uint32_t copy)
{
	// A mark at the end of one block has the address of the next, which others may lead to.
	uint32_t entry = view->watch == WATCH_ADDRESSES ? entry_of(index, copy) : NONE;
	return entry != NONE && !index_copy_ranges(index, copy).count &&
	       bitmap_has(&view->hits, entry) && !is_at_join(index, entry);
}
