// What a range of code holds.
#pragma once

#include "db/tables/index.h"

// The last block that starts at or before `offset`, or NONE.
static inline uint32_t block_before(const struct index *index, uint32_t offset)
{
	return item_lower_bound(&index->item, INDEX_BLOCKS, offset + 1ULL) - 1;
}

// Whether the block tests something that its dominator may as well have tested, since both branch
// to one place. gcc regroups such tests, whatever their lines.
static inline bool block_continues_test(const struct index *index, uint32_t row)
{
	enum { BRANCHES = BLOCK_FALLS | BLOCK_JUMPS };
	const struct block *own = index_block(index, row);
	if (own->dominator == NONE || (own->flags & (BRANCHES | BLOCK_JOINS)) != BRANCHES ||
	    (index_block(index, own->dominator)->flags & BRANCHES) != BRANCHES)
		return false;
	const struct block *fork = index_block(index, own->dominator);
	uint32_t next = fork->offset + fork->size;
	uint32_t other =
	        next == own->offset ? fork->offset + (uint32_t)block_jump(fork->flags) : next;
	return other == own->offset + own->size ||
	       other == own->offset + (uint32_t)block_jump(own->flags);
}

// Or NONE.
static inline uint32_t range_first_call(const struct index *index, struct code_range range)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_CALLS, range.offset);
	bool is_inside = row < index_call_count(index) &&
	                 index_call(index, row)->offset - range.offset < range.size;
	return is_inside ? row : NONE;
}

static inline bool range_has_call(const struct index *index, struct code_range range)
{
	return range_first_call(index, range) != NONE;
}

// Whether a branch leads straight to the offset, so that what starts there is under some test.
static inline bool follows_branch(const struct index *index, uint32_t offset)
{
	uint32_t row = block_before(index, offset);
	const struct block *block = row == NONE ? NULL : index_block(index, row);
	return block && block->dominator != NONE && !(block->flags & BLOCK_JOINS) &&
	       !range_has_call(index, (struct code_range){ block->offset, offset - block->offset });
}

static inline bool range_has_store(const struct index *index, struct code_range range)
{
	uint32_t row = item_lower_bound(&index->item, INDEX_STORES, range.offset);
	return row < index_store_count(index) &&
	       *index_store(index, row) - range.offset < range.size;
}

// The blocks that end in it, and choose between several ways. The test at the end of a
// loop of one block does not count.
static inline unsigned range_count_branches(const struct index *index, struct code_range range)
{
	unsigned count = 0;
	uint32_t row = item_lower_bound(&index->item, INDEX_BLOCKS, range.offset + 1ULL);
	for (row -= row != 0; row < index_block_count(index); row++) {
		const struct block *block = index_block(index, row);
		uint32_t end = block->offset + block->size;
		if (end > range.offset + range.size)
			break;
		bool chooses = (block->flags & BLOCK_FALLS) && (block->flags & BLOCK_JUMPS) &&
		               block_jump(block->flags);
		if (end > range.offset && (chooses || (block->flags & BLOCK_DISPATCHES)))
			count++;
	}
	return count;
}
