#include "query/analysis/lines/spots/approach.h"

#include "db/base/search.h"

static void add_way(struct host_walk *walk, uint32_t from, uint32_t *list)
{
	VEC_PUSH(&walk->ways, (struct way){ from, *list });
	*list = (uint32_t)walk->ways.count - 1;
}

static void link_to(struct host_walk *walk, uint32_t from, uint32_t offset)
{
	const struct cut_block *blocks = walk->pieces.blocks.items;
	uint32_t count = (uint32_t)walk->pieces.blocks.count;
	uint32_t to = from + 1 < count && blocks[from + 1].offset == offset
	                      ? from + 1
	                      : rows_below(blocks, count, sizeof *blocks, offset);
	if (to < count)
		add_way(walk, from, &walk->blocks.items[to].first_way);
}

void approach_link_blocks(struct host_walk *walk)
{
	walk->ways.count = 0;
	walk->first_dispatch = NONE;
	for (uint32_t row = 0; row < walk->blocks.count; row++) {
		const struct cut_block *block = &walk->pieces.blocks.items[row];
		if (block->flags & BLOCK_FALLS)
			link_to(walk, row, block->offset + block->size);
		if (block->flags & BLOCK_JUMPS)
			link_to(walk, row, block->offset + (uint32_t)block_jump(block->flags));
		if ((block->flags & BLOCK_DISPATCHES) && walk->blocks.items[row].may_have_run)
			add_way(walk, row, &walk->first_dispatch);
	}
}

struct search {
	struct host_walk *walk;
	struct level goal;
	const struct source_graph *graph;
	const struct arm *arm;
	bool met_join;
};

// The spot that a piece has in the goal's instance and file, or NULL.
static const struct spot *spot_in_goal(const struct search *search, const struct piece *piece)
{
	EACH_LEVEL (level, search->walk, piece)
		if (level.instance <= search->goal.instance)
			return level.instance == search->goal.instance && level.spot &&
			                       level.spot->file == search->goal.spot->file &&
			                       level.spot->statement != NONE
			               ? level.spot
			               : NULL;
	return NULL;
}

// The pattern of a match arm has the code that tests it.
static bool is_pattern_of(const struct source_graph *graph, uint32_t row, uint32_t guard)
{
	return graph->rows[row].dominator == 1 && (graph->rows[row].flags & STATEMENT_ECHO) &&
	       row + 1 < graph->count && graph->arms[row + 1].guard == guard;
}

enum origin { ORIGIN_OPEN, ORIGIN_ARM, ORIGIN_ELSEWHERE, ORIGIN_UNKNOWN };

// Reads the pieces of a block from `end` backwards. Only calls and branches stay where they were.
static enum origin read_block(const struct search *search, const struct cut_block *block,
                              const struct piece *end, bool is_earlier)
{
	for (const struct piece *piece = end; piece-- > block_pieces(search->walk, block);) {
		const struct spot *spot = spot_in_goal(search, piece);
		if (!spot)
			continue;
		if (spot->statement == search->arm->guard ||
		    is_pattern_of(search->graph, spot->statement, search->arm->guard)) {
			if (is_earlier && block_branches(block->flags))
				return ORIGIN_ARM;
		} else if (!(piece->flags & (PIECE_CALLS | PIECE_BRANCHES))) {
			continue;
		} else if (arm_holds(search->arm, spot->statement)) {
			if (spot->code_hit == HIT_PROVED)
				return ORIGIN_ARM;
		} else if (!(search->graph->rows[spot->statement].flags & STATEMENT_LOOP)) {
			return ORIGIN_ELSEWHERE;
		}
	}
	return ORIGIN_OPEN;
}

// Returns how many ways the list has.
static unsigned queue_ways(struct host_walk *walk, uint32_t way)
{
	unsigned count = 0;
	for (; way != NONE; way = walk->ways.items[way].next) {
		struct block_state *from = &walk->blocks.items[walk->ways.items[way].from];
		if (!from->may_have_run)
			continue;
		count++;
		if (from->visit != walk->visit)
			VEC_PUSH(&walk->pending, walk->ways.items[way].from);
		from->visit = walk->visit;
	}
	return count;
}

unsigned approach_queue_predecessors(struct host_walk *walk, const struct cut_block *block)
{
	unsigned count = queue_ways(walk, state_of(walk, block)->first_way);
	return count + (block->flags & BLOCK_CASE ? queue_ways(walk, walk->first_dispatch) : 0);
}

// False at the entry and at a landing pad, which no jump leads to.
static bool queue_predecessors(struct search *search, const struct cut_block *block)
{
	struct host_walk *walk = search->walk;
	unsigned count = approach_queue_predecessors(walk, block);
	search->met_join |=
	        (block->flags & BLOCK_JOINS) || (!count && block->offset != walk->entry);
	return count;
}

static enum origin find_origin(struct search *search, const struct cut_block *block,
                               const struct piece *piece)
{
	struct host_walk *walk = search->walk;
	walk->visit++;
	walk->pending.count = 0;
	enum origin origin = read_block(search, block, piece, false);
	for (size_t next = 0;; next++) {
		if (origin == ORIGIN_ELSEWHERE ||
		    (origin == ORIGIN_OPEN && !queue_predecessors(search, block)))
			return ORIGIN_ELSEWHERE;
		if (next == walk->pending.count)
			return ORIGIN_ARM;
		if (next == MOST_BLOCKS_BACK)
			return ORIGIN_UNKNOWN;
		block = &walk->pieces.blocks.items[walk->pending.items[next]];
		origin = read_block(search, block, block_pieces(walk, block) + block->pieces.count,
		                    true);
	}
}

// One basic block cannot be both sides of a branch, so one of the lines is that of a merged twin.
static bool shares_block_with_rival(const struct search *search, const struct cut_block *block,
                                    const struct piece *own)
{
	const struct piece *first = block_pieces(search->walk, block);
	const struct piece *end = LESSER(first + block->pieces.count, own + MOST_BLOCKS_BACK);
	for (const struct piece *piece = own - LESSER(own - first, MOST_BLOCKS_BACK); piece < end;
	     piece++) {
		const struct spot *spot = spot_in_goal(search, piece);
		if (spot && source_graph_rivals(search->graph, search->goal.spot->statement,
		                                spot->statement))
			return true;
	}
	return false;
}

// Whether the statement begins in a block that stayed silent, and control joined it halfway.
static bool skipped_start(const struct search *search, const struct cut_block *block)
{
	const struct host_walk *walk = search->walk;
	bool skipped = false;
	for (uint32_t way = state_of(walk, block)->first_way; way != NONE;
	     way = walk->ways.items[way].next) {
		const struct cut_block *from =
		        &walk->pieces.blocks.items[walk->ways.items[way].from];
		const struct spot *last =
		        spot_in_goal(search, block_pieces(walk, from) + from->pieces.count - 1);
		if (!last || last->statement != search->goal.spot->statement)
			continue;
		if (state_of(walk, from)->may_have_run)
			return false;
		skipped = true;
	}
	return skipped;
}

enum hit approach_weigh(struct host_walk *walk, const struct cut_block *block,
                        const struct piece *piece, struct level level, bool is_firm)
{
	enum hit at_sight = block->flags & BLOCK_JOINS ? HIT_JOINED : HIT_PROVED;
	if (level.spot->statement == NONE)
		return at_sight;
	const struct source_graph *graph = graph_of(walk, level.spot);
	const struct arm *own = &graph->arms[level.spot->statement];
	struct search search = { walk, level, graph, own };
	if (!is_firm && own->guard != NONE && shares_block_with_rival(&search, block, piece))
		return HIT_MOVABLE;
	// A test that has no code here was folded, and what it guards hangs on the one before.
	while (search.arm->guard != NONE &&
	       map_get(&walk->tests, test_key(walk, level.instance, search.arm->guard)) == NONE)
		search.arm = &graph->arms[search.arm->guard];
	// gcc leaves the line of a folded branch on the value that it would have changed.
	if (search.arm != own && !is_firm && index_marker_count(walk->sightings->index))
		return HIT_MOVABLE;
	if (search.arm->guard == NONE)
		return at_sight;
	switch (find_origin(&search, block, piece)) {
	case ORIGIN_ARM:
		return search.arm == own && !skipped_start(&search, block) ? HIT_PROVED : at_sight;
	case ORIGIN_ELSEWHERE:
		if (search.met_join)
			return HIT_JOINED;
		return is_firm ? HIT_PROVED : HIT_MOVABLE;
	default:
		return at_sight;
	}
}

bool approach_passed_switch(struct host_walk *walk, const struct cut_block *block,
                            const struct piece *piece, struct level level)
{
	if (level.spot->statement == NONE)
		return false;
	const struct source_graph *graph = graph_of(walk, level.spot);
	struct search search = { walk, level, graph, &graph->arms[level.spot->statement] };
	return search.arm->guard != NONE && graph->rows[search.arm->guard].successors != 2 &&
	       find_origin(&search, block, piece) == ORIGIN_ARM;
}
