#include "query/analysis/lines/spots/marker_hits.h"

#include "db/tables/index_search.h"
#include "query/analysis/lines/spots/approach.h"
#include "query/analysis/lines/spots/code_hits.h"

enum {
	MOST_STEPS = 8,    // to look back or ahead: a branch that becomes a select is short
	MOST_PADDING = 64, // bytes between two blocks of one body
};

// A marker, and where it is.
struct marking {
	const struct cut_block *block;
	const struct piece *piece;
	const struct line *marker;
	struct spot *spot;
};

// gcc keeps the markers of a short branch that it turns into a select.
static bool follows_its_guard(struct host_walk *walk, const struct spot *spot)
{
	if (spot->statement == NONE)
		return false;
	bool found = false;
	size_t count = walk->marked.count;
	for (size_t i = count - LESSER(count, (size_t)MOST_STEPS); i < count && !found; i++)
		found = walk->marked.items[i] >> 32 == spot->file &&
		        source_graph_guards(graph_of(walk, spot), (uint32_t)walk->marked.items[i],
		                            spot->statement);
	VEC_PUSH(&walk->marked, map_key(spot->file, spot->statement));
	return found;
}

// The statement that a piece has in the function of `marked`, or NONE.
static uint32_t statement_beside(const struct host_walk *walk, const struct piece *piece,
                                 const struct spot *marked)
{
	const struct arm *arms = graph_of(walk, marked)->arms;
	EACH_LEVEL (level, walk, piece)
		if (level.spot && level.spot->file == marked->file &&
		    level.spot->statement != NONE &&
		    arms[level.spot->statement].entry == arms[marked->statement].entry)
			return level.spot->statement;
	return NONE;
}

static bool precedes_its_code(const struct host_walk *walk, const struct marking *at)
{
	const struct piece *end = LESSER(block_end(walk, at->block), at->piece + MOST_STEPS);
	for (const struct piece *piece = at->piece; at->spot->statement != NONE && piece < end;
	     piece++)
		if (statement_beside(walk, piece, at->spot) == at->spot->statement)
			return true;
	return false;
}

// A marker is hoisted with a whole block, and then the branch of an earlier statement follows it.
static bool precedes_earlier_branch(const struct host_walk *walk, const struct marking *at)
{
	if (at->spot->statement == NONE || !block_branches(at->block->flags))
		return false;
	uint32_t branch = statement_beside(walk, block_end(walk, at->block) - 1, at->spot);
	return branch < at->spot->statement &&
	       statement_branches(&graph_of(walk, at->spot)->rows[branch]);
}

// The test of a guard that leads nowhere else is dropped, and its markers stay behind its code.
static bool follows_code_of_guard(const struct host_walk *walk, const struct marking *at)
{
	if (at->spot->statement == NONE || at->piece == block_pieces(walk, at->block))
		return false;
	uint32_t before = statement_beside(walk, at->piece - 1, at->spot);
	return before != NONE &&
	       source_graph_guards(graph_of(walk, at->spot), before, at->spot->statement);
}

// Code before a branch may have been hoisted from any arm, so then only the branch counts.
static bool ends_in_rival(const struct host_walk *walk, const struct cut_block *block,
                          const struct spot *marked)
{
	const struct piece *piece = block_end(walk, block);
	uint32_t count = block_branches(block->flags)
	                         ? 1
	                         : LESSER(block->pieces.count, (uint32_t)MOST_STEPS);
	while (count--) {
		uint32_t before = statement_beside(walk, --piece, marked);
		if (before != NONE &&
		    source_graph_rivals(graph_of(walk, marked), before, marked->statement))
			return true;
	}
	return false;
}

// gcc merges the like ends of two arms and keeps the markers of one. The other then leads to them.
static bool follows_rival(struct host_walk *walk, const struct marking *at)
{
	if (at->spot->statement == NONE ||
	    graph_of(walk, at->spot)->arms[at->spot->statement].guard == NONE)
		return false;
	walk->visit++;
	walk->pending.count = 0;
	approach_queue_predecessors(walk, at->block);
	for (size_t next = 0; next < LESSER(walk->pending.count, (size_t)MOST_STEPS); next++) {
		const struct cut_block *block =
		        &walk->pieces.blocks.items[walk->pending.items[next]];
		if (ends_in_rival(walk, block, at->spot))
			return true;
		if (!block_branches(block->flags) && !(block->flags & BLOCK_DISPATCHES))
			approach_queue_predecessors(walk, block);
	}
	return false;
}

static bool follows_block_above(const struct host_walk *walk, const struct cut_block *block)
{
	return block != walk->pieces.blocks.items &&
	       block->offset <= block[-1].offset + block[-1].size + MOST_PADDING;
}

// A marker at the start of a block may be the last of the block above it.
static bool is_inside_block(const struct host_walk *walk, const struct marking *at)
{
	const struct cut_block *block = at->block;
	return at->marker->offset > block->offset || at->marker->line == at->piece->line ||
	       !follows_block_above(walk, block) ||
	       (!(block->flags & BLOCK_JOINS) && (block[-1].flags & BLOCK_FALLS)) ||
	       precedes_its_code(walk, at);
}

static void add_marker(struct host_walk *walk, const struct marking *at)
{
	struct spot *spot = at->spot;
	spot->facts |= SPOT_MARKED;
	spot->is_optimised |= walk->is_optimised;
	struct verdict verdict = judge_code(walk, at->marker->offset, 1);
	enum hit hit = HIT_MOVABLE;
	if (host_ran(walk)) {
		bool is_inside = is_inside_block(walk, at);
		if (!is_inside && verdict.status != STATUS_RAN)
			verdict = verdict_join(verdict, judge_code(walk, at->block[-1].offset,
			                                           at->block[-1].size));
		if (!follows_its_guard(walk, spot) && is_inside &&
		    !precedes_earlier_branch(walk, at) && !follows_code_of_guard(walk, at))
			hit = at->block->flags & BLOCK_JOINS ? HIT_JOINED : HIT_PROVED;
		if (hit == HIT_JOINED && verdict.status == STATUS_RAN)
			spot->follows_rival |= follows_rival(walk, at);
	}
	spot_add_verdict(spot, verdict, hit, &spot->marker_hit);
}

// Returns the first marker after the block.
static uint32_t add_markers(struct host_walk *walk, const struct cut_block *block, uint32_t next)
{
	const struct index *index = walk->sightings->index;
	const struct piece *piece = block_pieces(walk, block);
	walk->marked.count = 0;
	for (; next < index_marker_count(index); next++) {
		const struct line *marker = index_marker(index, next);
		if (marker->offset >= block->offset + block->size)
			break;
		if (marker->offset < block->offset)
			continue;
		while (marker->offset >= piece->offset + piece->size)
			piece++;
		uint32_t row = intern_spot(walk, marker->file, marker->line, marker->column);
		bool ends_scope = !walk->is_optimised && !level_of(walk, piece).spot;
		if (row != NONE && !ends_scope)
			add_marker(walk, &(struct marking){ block, piece, marker,
			                                    &walk->spots->list.items[row] });
	}
	return next;
}

void marker_hits_add(struct host_walk *walk)
{
	uint32_t next = 0;
	VEC_EACH (block, &walk->pieces.blocks) {
		if (!follows_block_above(walk, block))
			next = item_lower_bound(&walk->sightings->index->item, INDEX_MARKERS,
			                        block->offset);
		next = add_markers(walk, block, next);
	}
}
