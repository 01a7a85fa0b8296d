#include "query/analysis/lines/statement_flow.h"

enum row_fact {
	// From its spots
	ROW_HAS_CODE = 1 << 0,
	ROW_HIT = 1 << 1,
	ROW_PROVED = 1 << 2,
	ROW_UNWATCHED = 1 << 3,
	ROW_CALLS = 1 << 4,
	ROW_MARKED = 1 << 5,
	ROW_MARKER_HIT = 1 << 6,
	ROW_MARKER_PROVED = 1 << 7,
	ROW_CALLED_UNSEEN = 1 << 8, // the head of a function that may have run without a trace
	ROW_SILENT = 1 << 9,        // it has code, all of which was watched, and none of which ran
	ROW_BARRIER = 1 << 10,      // silent, with a call: control cannot have passed it
	// From the flow
	ROW_RAN = 1 << 11,
	ROW_ESCAPES = 1 << 12,  // a path without a barrier leads from it to an exit, or to what ran
	ROW_FINISHES = 1 << 13, // a path without silent code leads from it to an exit
	ROW_STARTS = 1 << 14,   // a path without silent code leads to it from an entry
	ROW_DOUBTED = 1 << 15,  // it is silent, and may have run all the same
	ROW_LIVE = 1 << 16, // it ran or is doubted, or such a row leads to it without silent code
	ROW_REACHED = 1 << 17, // a path without a barrier leads to it from what ran
};

enum direction { FORWARD, BACKWARD };

// The graph of one outermost function. Its rows are numbered from its first.
struct flow {
	const struct statement *rows;
	uint32_t count;
	vec_u32 facts;
	vec_u32 first_edge[2], edges[2]; // by direction; a row's end where the next row's begin
	vec_u32 pending;
};

static void flow_free(struct flow *flow)
{
	vec_free(&flow->facts);
	vec_free(&flow->pending);
	for (size_t i = 0; i < 2; i++) {
		vec_free(&flow->first_edge[i]);
		vec_free(&flow->edges[i]);
	}
}

static uint32_t *reset(vec_u32 *values, size_t count)
{
	values->count = 0;
	VEC_RESERVE(values, count + 1);
	values->count = count;
	return memset(values->items, 0, (count + 1) * sizeof *values->items);
}

static bool has(const struct flow *flow, uint32_t row, uint32_t facts)
{
	return flow->facts.items[row] & facts;
}

// The row at a stored distance; itself if the store is damaged.
static uint32_t row_from(const struct flow *flow, uint32_t row, int32_t distance)
{
	return row + (uint32_t)distance < flow->count ? row + (uint32_t)distance : row;
}

#define EACH_NEIGHBOUR(next, flow, direction, row)                                                 \
	for (const uint32_t *next =                                                                \
	             (flow)->edges[direction].items + (flow)->first_edge[direction].items[row];    \
	     next <                                                                                \
	     (flow)->edges[direction].items + (flow)->first_edge[direction].items[(row) + 1];      \
	     next++)

static void link_rows(struct flow *flow, const int32_t *successors, uint32_t edge_count)
{
	uint32_t *first_out = reset(&flow->first_edge[FORWARD], flow->count),
	         *out = reset(&flow->edges[FORWARD], edge_count);
	uint32_t *first_in = reset(&flow->first_edge[BACKWARD], flow->count),
	         *in = reset(&flow->edges[BACKWARD], edge_count);
	for (uint32_t row = 0, edge = 0; row < flow->count; row++) {
		for (uint32_t i = 0; i < flow->rows[row].successors; i++, edge++) {
			out[edge] = row_from(flow, row, successors[edge]);
			first_in[out[edge]]++;
		}
		first_out[row + 1] = edge;
	}
	for (uint32_t row = 0; row < flow->count; row++)
		first_in[row + 1] += first_in[row];
	for (uint32_t row = 0; row < flow->count; row++)
		EACH_NEIGHBOUR(next, flow, FORWARD, row)
	in[--first_in[*next]] = row;
}

// Gives `fact` to `start`, and to each row that it leads to without meeting one of `stops`.
static void spread(struct flow *flow, uint32_t start, enum direction direction, uint32_t fact,
                   uint32_t stops)
{
	if (has(flow, start, fact))
		return;
	flow->facts.items[start] |= fact;
	VEC_PUSH(&flow->pending, start);
	while (flow->pending.count) {
		uint32_t row = flow->pending.items[--flow->pending.count];
		EACH_NEIGHBOUR(next, flow, direction, row)
		{
			if (has(flow, *next, fact | stops))
				continue;
			flow->facts.items[*next] |= fact;
			VEC_PUSH(&flow->pending, *next);
		}
	}
}

static bool is_undecided(struct verdict verdict)
{
	return verdict.status == STATUS_MAYBE_RAN || verdict.status == STATUS_UNOBSERVED;
}

static void add_spot(struct flow *flow, uint32_t row, const struct spot *spot)
{
	if (!(spot->facts & (SPOT_HAS_CODE | SPOT_MARKED)) ||
	    (flow->rows[row].flags & (STATEMENT_BRACE | STATEMENT_ECHO)))
		return;
	bool is_head =
	        (flow->rows[row].flags & STATEMENT_ENTRY) && (spot->facts & SPOT_NAMES_FUNCTION);
	flow->facts.items[row] |=
	        ROW_HAS_CODE | (spot->seen ? ROW_HIT : 0) |
	        (spot->facts & SPOT_PROVED ? ROW_PROVED : 0) |
	        (spot->facts & SPOT_CALLS ? ROW_CALLS : 0) |
	        (spot->facts & SPOT_MARKED ? ROW_MARKED : 0) |
	        (spot->facts & SPOT_MARKER_HIT ? ROW_MARKER_HIT : 0) |
	        (spot->facts & SPOT_MARKER_PROVED ? ROW_MARKER_PROVED : 0) |
	        (is_undecided(spot->verdict) ? ROW_UNWATCHED : 0) |
	        (is_head && spot->unseen.status != STATUS_NEVER_RAN ? ROW_CALLED_UNSEEN : 0);
}

static void mark_ran(struct flow *flow, uint32_t row)
{
	for (; !has(flow, row, ROW_RAN); row = row_from(flow, row, flow->rows[row].dominator))
		flow->facts.items[row] =
		        (flow->facts.items[row] | ROW_RAN) & ~(uint32_t)(ROW_SILENT | ROW_BARRIER);
}

// gcc leaves their lines on instructions that it hoists or merges, so there the markers decide.
static void weigh_code(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		bool by_markers =
		        has(flow, row, ROW_MARKED) && !(flow->rows[row].flags & STATEMENT_ENTRY);
		if (has(flow, row, by_markers ? ROW_MARKER_PROVED : ROW_PROVED))
			mark_ran(flow, row);
		else if (has(flow, row, ROW_HAS_CODE) &&
		         !has(flow, row,
		              ROW_RAN | ROW_UNWATCHED | (by_markers ? ROW_MARKER_HIT : ROW_HIT)))
			flow->facts.items[row] |=
			        ROW_SILENT | (has(flow, row, ROW_CALLS) ? ROW_BARRIER : 0);
	}
}

static bool exits(const struct flow *flow, uint32_t row)
{
	return flow->rows[row].flags & STATEMENT_EXITS;
}

static void find_paths(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		bool is_entry = flow->rows[row].flags & STATEMENT_ENTRY;
		if (has(flow, row, ROW_RAN | ROW_CALLED_UNSEEN | ROW_UNWATCHED))
			spread(flow, row, FORWARD, ROW_REACHED, ROW_BARRIER);
		if (has(flow, row, ROW_RAN | ROW_UNWATCHED) ||
		    (exits(flow, row) && !has(flow, row, ROW_BARRIER)))
			spread(flow, row, BACKWARD, ROW_ESCAPES, ROW_BARRIER);
		if (exits(flow, row) && !has(flow, row, ROW_SILENT))
			spread(flow, row, BACKWARD, ROW_FINISHES, ROW_SILENT);
		if (is_entry && !has(flow, row, ROW_SILENT))
			spread(flow, row, FORWARD, ROW_STARTS, ROW_SILENT);
	}
}

// Control came to each statement that ran, and went on from it. If every way passes silent code,
// then some of that code ran without a trace.
static void find_doubts(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++)
		if (has(flow, row, ROW_CALLED_UNSEEN))
			spread(flow, row, FORWARD, ROW_DOUBTED, ROW_BARRIER);
	for (uint32_t row = flow->count; row--;) {
		if (has(flow, row, ROW_RAN) && !has(flow, row, ROW_FINISHES)) {
			spread(flow, row, FORWARD, ROW_DOUBTED,
			       ROW_BARRIER | ROW_FINISHES | ROW_RAN);
			spread(flow, row, BACKWARD, ROW_FINISHES, ROW_SILENT);
		}
	}
	for (uint32_t row = 0; row < flow->count; row++) {
		if (has(flow, row, ROW_RAN) && !has(flow, row, ROW_STARTS)) {
			flow->facts.items[row] &= ~(uint32_t)ROW_DOUBTED;
			spread(flow, row, BACKWARD, ROW_DOUBTED,
			       ROW_BARRIER | ROW_STARTS | ROW_RAN);
			spread(flow, row, FORWARD, ROW_STARTS, ROW_SILENT);
		}
	}
	for (uint32_t row = 0; row < flow->count; row++) {
		if (!has(flow, row, ROW_ESCAPES) || !has(flow, row, ROW_REACHED))
			flow->facts.items[row] &= ~(uint32_t)ROW_DOUBTED;
		if (has(flow, row, ROW_RAN | ROW_DOUBTED | ROW_UNWATCHED))
			spread(flow, row, FORWARD, ROW_LIVE, ROW_SILENT);
	}
}

static bool may_have_run(const struct flow *flow, uint32_t row)
{
	return has(flow, row, ROW_RAN | ROW_UNWATCHED) ||
	       (has(flow, row, ROW_LIVE) && has(flow, row, ROW_ESCAPES));
}

// Whether control had no way from the row's dominator but to the row. A statement that calls
// something may have had one, which matters only if none of the row's own code ran.
static bool must_follow(const struct flow *flow, uint32_t row)
{
	uint32_t start = row_from(flow, row, flow->rows[row].dominator);
	if (start >= row || !has(flow, start, ROW_RAN) || has(flow, row, ROW_BARRIER))
		return false;
	bool needs_no_return = has(flow, row, ROW_HIT) || (flow->rows[row].flags & STATEMENT_BRACE);
	for (uint32_t at = start; at < row; at++) {
		if (!may_have_run(flow, at))
			continue;
		if (exits(flow, at) ||
		    (!needs_no_return && (flow->rows[at].flags & STATEMENT_MAY_STOP)))
			return false;
		EACH_NEIGHBOUR(next, flow, FORWARD, at)
		if ((*next < start || *next > row) && may_have_run(flow, *next))
			return false;
	}
	return true;
}

static void draw_conclusions(struct flow *flow)
{
	weigh_code(flow);
	find_paths(flow);
	find_doubts(flow);
	for (uint32_t row = 0; row < flow->count; row++)
		if (!has(flow, row, ROW_RAN) && may_have_run(flow, row) && must_follow(flow, row))
			mark_ran(flow, row);
}

static struct verdict ran(const struct spot *spot)
{
	uint8_t seen = spot->seen & (uint8_t)~MARK_INFERRED;
	return (struct verdict){ STATUS_RAN, seen ? seen : MARK_INFERRED, DOUBT_NONE };
}

static struct verdict doubted(const struct spot *spot)
{
	if (spot->seen)
		return (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_MOVED };
	if (spot->function.status != STATUS_RAN)
		return verdict_join(spot->verdict, spot->function);
	return verdict_join(spot->verdict, (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_VANISHED });
}

static struct verdict judge_in_flow(const struct flow *flow, uint32_t row, const struct spot *spot)
{
	if (flow->rows[row].flags & STATEMENT_ECHO)
		row = row_from(flow, row, flow->rows[row].dominator);
	bool is_brace = flow->rows[row].flags & STATEMENT_BRACE;
	if (has(flow, row, ROW_RAN) ||
	    (is_brace && (spot->facts & SPOT_PROVED) && may_have_run(flow, row)))
		return spot->function.status == STATUS_RAN || !(spot->facts & SPOT_HAS_CODE)
		               ? ran(spot)
		               : doubted(spot);
	return may_have_run(flow, row) ? doubted(spot) : spot->verdict;
}

// Without the flow, silence is proof only for a call, or in a function that never ran.
static struct verdict judge_alone(const struct spot *spot)
{
	if (spot->facts & (SPOT_PROVED | SPOT_MARKER_PROVED))
		return ran(spot);
	if (spot->seen)
		return doubted(spot);
	if ((spot->facts & SPOT_CALLS) || spot->function.status == STATUS_NEVER_RAN)
		return spot->verdict;
	return verdict_join(spot->verdict, (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_NO_SOURCE });
}

// Walks through a file's graphs, which follow each other.
struct graph_cursor {
	const struct source_graph *graph;
	uint32_t first, end, first_edge, end_edge;
};

static bool seek_graph(struct graph_cursor *cursor, uint32_t row)
{
	const struct source_graph *graph = cursor->graph;
	while (cursor->end <= row) {
		cursor->first = cursor->end;
		cursor->first_edge = cursor->end_edge;
		do {
			uint32_t edges = graph->rows[cursor->end].successors;
			if (edges > graph->successor_count - cursor->end_edge)
				return false; // a damaged store
			cursor->end_edge += edges;
		} while (!(graph->rows[cursor->end++].flags & STATEMENT_OUTSIDE) &&
		         cursor->end < graph->count);
	}
	return row >= cursor->first;
}

static bool is_in_graph(const struct graph_cursor *cursor, const struct spot *spot)
{
	return spot->statement >= cursor->first && spot->statement < cursor->end;
}

// Judges the spots of the graph that holds `first`, and returns the spot after them.
static struct spot *judge_graph(struct flow *flow, const struct graph_cursor *cursor,
                                struct spot *first, const struct spot *limit)
{
	flow->rows = cursor->graph->rows + cursor->first;
	flow->count = cursor->end - cursor->first;
	reset(&flow->facts, flow->count);
	link_rows(flow, cursor->graph->successors + cursor->first_edge,
	          cursor->end_edge - cursor->first_edge);
	struct spot *end = first;
	for (; end < limit && end->file == first->file &&
	       (end->statement == NONE || end->statement < cursor->end);
	     end++)
		if (is_in_graph(cursor, end))
			add_spot(flow, end->statement - cursor->first, end);
	draw_conclusions(flow);
	for (struct spot *spot = first; spot < end; spot++)
		spot->verdict = is_in_graph(cursor, spot)
		                        ? judge_in_flow(flow, spot->statement - cursor->first, spot)
		                        : judge_alone(spot);
	return end;
}

void spots_judge(struct spots *spots)
{
	SCOPED(flow_free) struct flow flow = { 0 };
	struct graph_cursor cursor = { 0 };
	for (size_t next = 0; next < spots->list.count;) {
		struct spot *spot = &spots->list.items[next];
		if (cursor.graph != &spots->graphs.items[spot->file])
			cursor = (struct graph_cursor){ &spots->graphs.items[spot->file] };
		if (spot->statement != NONE && seek_graph(&cursor, spot->statement)) {
			next = (size_t)(judge_graph(&flow, &cursor, spot,
			                            spots->list.items + spots->list.count) -
			                spots->list.items);
		} else {
			spot->verdict = judge_alone(spot);
			next++;
		}
	}
}
