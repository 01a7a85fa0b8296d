#include "query/analysis/status/probe_hits.h"

#include "query/analysis/code/call_sites.h"

// Whether each call of the block that starts in `code` is seen to have returned.
static bool calls_returned(const struct index *index, const struct view *view,
                           const struct block *block, struct code_range code)
{
	uint32_t end = block->offset + block->size;
	for (uint32_t row = item_lower_bound(&index->item, INDEX_CALLS,
	                                     GREATER(code.offset, block->offset));
	     row < index_call_count(index) && index_call(index, row)->offset < end &&
	     index_call(index, row)->offset - code.offset < code.size;
	     row++) {
		uint32_t back = index_call(index, row)->offset + index_call(index, row)->length;
		if (back == end || !bitmap_has(&view->hits, back))
			return false;
	}
	return true;
}

// The block that control must take next, if that is further on; else NONE.
static uint32_t only_block_after(const struct index *index, uint32_t body, uint32_t row)
{
	const struct block *block = index_block(index, row);
	switch (block->flags & (BLOCK_FALLS | BLOCK_JUMPS)) {
	case BLOCK_FALLS:
		return row + 1;
	case BLOCK_JUMPS: {
		uint32_t next = body_block_before(
		        index, body, block->offset + (uint32_t)block_jump(block->flags));
		return next > row ? next : NONE;
	}
	default:
		return NONE;
	}
}

// Where another branch has come to share the calls, they are in the blocks that follow.
bool hits_prove_pseudo_probe(const struct index *index, const struct view *view,
                             const struct pseudo_probe *probe)
{
	uint32_t row = probe->lead && view->watch == WATCH_ADDRESSES
	                       ? body_block_before(index, probe->body, probe->offset)
	                       : NONE;
	for (; row < index_block_count(index); row = only_block_after(index, probe->body, row))
		if (!calls_returned(index, view, index_block(index, row),
		                    (struct code_range){ probe->offset, probe->lead }))
			return false;
	return true;
}
