#include "query/analysis/status/sample_hits.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/code/code_ranges.h"

// Keeps a long function from taking quadratic time.
enum { MOST_STEPS = 256 };

// The block whose test is the first that control meets from `row` on, or NONE.
static uint32_t next_test(const struct index *index, uint32_t row)
{
	for (unsigned steps = 0; row != NONE && steps < MOST_STEPS; steps++) {
		const struct block *block = index_block(index, row);
		if (block_branches(block->flags))
			return row;
		if (!(block->flags & (BLOCK_FALLS | BLOCK_JUMPS)))
			break;
		row = block_before(index,
		                   block->offset + (block->flags & BLOCK_FALLS
		                                            ? block->size
		                                            : (uint32_t)block_jump(block->flags)));
	}
	return NONE;
}

static bool is_behind(const struct index *index, uint32_t row, uint32_t test)
{
	for (unsigned steps = 0; row != NONE && steps < MOST_STEPS; steps++) {
		row = index_block(index, row)->dominator;
		if (row == test)
			return true;
	}
	return false;
}

// The blocks with what is never hoisted out of the copy: its entry, calls, stores and tests. Also
// those in which it has samples.
static void list_blocks(const struct index *index, const struct view *view, uint32_t copy,
                        vec_u32 *firm, vec_u32 *sampled)
{
	uint32_t entry = copy_entry_offset(index, copy);
	if (entry != NONE)
		VEC_PUSH(firm, block_before(index, entry));
	struct span ranges = index_copy_ranges(index, copy);
	for (uint32_t i = 0; i < ranges.count; i++) {
		struct code_range range = *index_range(index, ranges.first + i);
		uint32_t end = range.offset + range.size;
		for (uint32_t row = block_before(index, range.offset);
		     row < index_block_count(index) && index_block(index, row)->offset < end;
		     row++) {
			const struct block *block = index_block(index, row);
			uint32_t start = GREATER(block->offset, range.offset);
			uint32_t stop = LESSER(block->offset + block->size, end);
			struct code_range code = { start, GREATER(stop, start) - start };
			if (range_has_call(index, code) || range_has_store(index, code) ||
			    (code.size && stop == block->offset + block->size &&
			     block_branches(block->flags)))
				VEC_PUSH(firm, row);
			if (bitmap_has_any(&view->hits, code.offset, code.size))
				VEC_PUSH(sampled, row);
		}
	}
}

bool samples_prove_copy(const struct index *index, const struct view *view, uint32_t copy,
                        bool is_in_doubt)
{
	SCOPED(vec_free) vec_u32 firm = { 0 };
	SCOPED(vec_free) vec_u32 sampled = { 0 };
	list_blocks(index, view, copy, &firm, &sampled);
	VEC_EACH (block, &sampled) {
		uint32_t test = next_test(index, *block);
		if (test == NONE)
			return true;
		VEC_EACH (row, &firm)
			if (!is_behind(index, *row, test))
				return true;
	}
	return !sampled.count || (!firm.count && !is_in_doubt);
}
