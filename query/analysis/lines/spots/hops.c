#include "query/analysis/lines/spots/hops.h"

#include "query/analysis/lines/spots/approach.h"

// Only calls and branches stay where they were. A call without a line was merged from several, so
// the way is followed past it.
static bool is_landmark(const struct piece *piece)
{
	return piece->flags & (PIECE_BRANCHES | (piece->line ? PIECE_CALLS : 0));
}

// The last one of the block before `end`, or NULL.
static const struct piece *landmark_before(const struct host_walk *walk,
                                           const struct cut_block *block, const struct piece *end)
{
	for (const struct piece *piece = end; piece-- > block_pieces(walk, block);)
		if (is_landmark(piece))
			return piece;
	return NULL;
}

// From a branch of a loop to the same branch, or to a copy that was peeled off.
static bool is_round(const struct host_walk *walk, const struct piece *from, const struct piece *to)
{
	const struct spot *spot = level_of(walk, from).spot;
	return spot && spot == level_of(walk, to).spot && from->instance == to->instance &&
	       (from->flags & to->flags & PIECE_BRANCHES) && spot->statement != NONE &&
	       (graph_of(walk, spot)->rows[spot->statement].flags & STATEMENT_LOOP);
}

// gcc copies a test onto several paths, and may turn it into a select on one of them.
static bool is_call_in_condition(const struct host_walk *walk, const struct piece *piece,
                                 struct level level)
{
	return level.spot->from_gcc && level.instance == level_of(walk, piece).instance &&
	       !(piece->flags & (PIECE_BRANCHES | PIECE_ENDS_IN_CALL)) &&
	       statement_branches(&graph_of(walk, level.spot)->rows[level.spot->statement]);
}

// One hop for each instance that holds `from`, up to the first that holds `to` as well. `to` is
// NULL for the return of the host.
static void add_hop(struct host_walk *walk, const struct piece *from, const struct piece *to)
{
	struct level goal = to ? level_of(walk, to) : (struct level){ 0 };
	EACH_LEVEL (level, walk, from) {
		while (goal.instance && goal.instance > level.instance)
			goal = level_above(walk, goal);
		const struct spot *own = level.spot, *next = goal.spot;
		bool is_placed = own && own->statement != NONE;
		bool skips_test = is_placed && is_call_in_condition(walk, from, level);
		if (goal.instance != level.instance) {
			if (is_placed)
				spots_add_hop(walk->spots, (struct hop){ own->file, own->statement,
				                                         NONE, skips_test });
			continue;
		}
		if (is_placed && next && next->file == own->file && next->statement != NONE &&
		    (next->statement != own->statement || is_round(walk, from, to)))
			spots_add_hop(walk->spots, (struct hop){ own->file, own->statement,
			                                         next->statement, skips_test });
		return;
	}
}

static void add_hops_to(struct host_walk *walk, const struct cut_block *block,
                        const struct piece *to)
{
	const struct piece *from = landmark_before(walk, block, to ? to : block_end(walk, block));
	if (from) {
		add_hop(walk, from, to);
		return;
	}
	walk->visit++;
	walk->pending.count = 0;
	approach_queue_predecessors(walk, block);
	for (size_t next = 0; next < LESSER(walk->pending.count, (size_t)MOST_BLOCKS_BACK);
	     next++) {
		block = &walk->pieces.blocks.items[walk->pending.items[next]];
		from = landmark_before(walk, block, block_end(walk, block));
		if (from)
			add_hop(walk, from, to);
		else
			approach_queue_predecessors(walk, block);
	}
}

void hops_add(struct host_walk *walk)
{
	VEC_EACH (block, &walk->pieces.blocks) {
		if (!state_of(walk, block)->may_have_run)
			continue;
		for (const struct piece *piece = block_pieces(walk, block);
		     piece < block_end(walk, block); piece++)
			if (is_landmark(piece))
				add_hops_to(walk, block, piece);
		if (block->flags & BLOCK_EXITS)
			add_hops_to(walk, block, NULL);
	}
}
