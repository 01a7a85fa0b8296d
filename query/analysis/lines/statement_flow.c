#include "query/analysis/lines/statement_flow.h"

enum row_fact {
	ROW_UNWATCHED = 1 << 0,
	ROW_CALLED_UNSEEN = 1 << 1, // the head of a function that may have run without a trace
	ROW_QUIET = 1 << 2,         // it has code, all of which was watched, and none of which ran
	ROW_SILENT = 1 << 3,        // quiet, with code in every instance of its function that ran
	ROW_BARRIER = 1 << 4,       // quiet, with a call: control cannot have passed it
	ROW_RAN = 1 << 5,
	ROW_ESCAPES = 1 << 6,  // a path without a barrier leads from it to an exit, or to what ran
	ROW_REACHED = 1 << 7,  // a path without a barrier leads to it from what ran
	ROW_FINISHES = 1 << 8, // a path without silent code leads from it to an exit
	ROW_STARTS = 1 << 9,   // a path without silent code leads to it from an entry
	ROW_LEADS_OUT = 1 << 10, // a path leads from it to an exit, past nothing that ran
	ROW_DOUBTED = 1 << 11,   // it may have run, even if it is silent
	ROW_DISPUTED = 1 << 12,  // its evidence and a neighbour's cannot both be right
	ROW_LIVE = 1 << 13,   // it ran or is doubted, or such a row leads to it without silent code
	ROW_WORKS = 1 << 14,  // it calls or loops
	ROW_FOLDED = 1 << 15, // a call that was folded to nothing may have come to it
};

// What the spots of a row add up to.
struct evidence {
	uint8_t facts; // enum spot_fact
	uint8_t code_hit, marker_hit;
	bool from_gcc, may_be_folded;
	uint32_t holders, instances;
};

enum direction { FORWARD, BACKWARD };

// The graph of one outermost function. Its rows are numbered from its first.
struct flow {
	const struct statement *rows;
	uint32_t count;
	bool is_optimised; // some of its code is; else each instruction is where the source has it
	VEC(struct evidence) evidence;
	vec_u32 facts;
	vec_u32 first_edge[2], edges[2]; // by direction; a row's end where the next row's begin
	vec_u32 pending;
};

static void flow_free(struct flow *flow)
{
	vec_free(&flow->evidence);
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

static bool is(const struct flow *flow, uint32_t row, unsigned flags)
{
	return flow->rows[row].flags & flags;
}

static uint32_t dominator_of(const struct flow *flow, uint32_t row)
{
	return row_from(flow, row, flow->rows[row].dominator);
}

static void add_spot(struct flow *flow, uint32_t row, const struct spot *spot)
{
	flow->is_optimised |= spot->is_optimised;
	if (is(flow, row, STATEMENT_NO_PROOF | STATEMENT_ECHO))
		return;
	struct evidence *evidence = &flow->evidence.items[row];
	evidence->facts |= spot->facts;
	evidence->may_be_folded |= spot->may_be_folded;
	flow->facts.items[row] |=
	        (spot->facts & SPOT_CALLS) || is(flow, row, STATEMENT_LOOP) ? ROW_WORKS : 0;
	evidence->code_hit = GREATER(evidence->code_hit, spot->code_hit);
	evidence->marker_hit = GREATER(evidence->marker_hit, spot->marker_hit);
	evidence->holders = GREATER(evidence->holders, spot->holders);
	evidence->instances += spot->instances;
	bool is_head = is(flow, row, STATEMENT_ENTRY) && (spot->facts & SPOT_NAMES_FUNCTION);
	flow->facts.items[row] |=
	        (is_undecided(spot->verdict) ? ROW_UNWATCHED : 0) |
	        (is_head && spot->unseen.status != STATUS_NEVER_RAN ? ROW_CALLED_UNSEEN : 0);
}

// gcc leaves their lines on instructions that it hoists or merges, so there the markers decide. It
// drops the markers of a branch that it flattens, and writes none in templates.
static enum hit hit_of(const struct flow *flow, uint32_t row)
{
	const struct evidence *evidence = &flow->evidence.items[row];
	uint32_t above = dominator_of(flow, row);
	if (!flow->is_optimised)
		return evidence->code_hit ? HIT_PROVED : HIT_NONE;
	if (is(flow, row, STATEMENT_ENTRY))
		return evidence->code_hit;
	if (evidence->facts & SPOT_MARKED)
		return evidence->marker_hit;
	bool lost_marker = (flow->evidence.items[above].facts & SPOT_MARKED) &&
	                   !is(flow, above, STATEMENT_ENTRY) && !(evidence->facts & SPOT_CALLS);
	return lost_marker ? LESSER(evidence->code_hit, HIT_MOVABLE) : evidence->code_hit;
}

// An inlined copy or a template instance may have lost a statement that the others keep, to a
// constant or to a merge, and then their silence says nothing of it.
static void find_silence(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		struct evidence *evidence = &flow->evidence.items[row];
		const struct evidence *above =
		        &flow->evidence
		                 .items[dominator_of(flow, row) < row ? dominator_of(flow, row)
		                                                      : row - !!row];
		if (!is(flow, row, STATEMENT_ENTRY))
			evidence->instances = above->instances;
		evidence->from_gcc = (evidence->facts & SPOT_MARKED) || above->from_gcc;
		if (!(evidence->facts & (SPOT_HAS_CODE | SPOT_MARKED)) || hit_of(flow, row) ||
		    evidence->code_hit == HIT_PROVED || has(flow, row, ROW_UNWATCHED))
			continue;
		bool calls = evidence->facts & SPOT_CALLS;
		flow->facts.items[row] |=
		        ROW_QUIET | (calls || !flow->is_optimised ? ROW_BARRIER | ROW_SILENT : 0) |
		        (evidence->holders >= evidence->instances ? ROW_SILENT : 0);
	}
}

static void mark_ran(struct flow *flow, uint32_t row)
{
	for (; !has(flow, row, ROW_RAN); row = dominator_of(flow, row))
		flow->facts.items[row] = (flow->facts.items[row] | ROW_RAN) &
		                         ~(uint32_t)(ROW_QUIET | ROW_SILENT | ROW_BARRIER);
}

static uint32_t degree(const struct flow *flow, enum direction direction, uint32_t row)
{
	return flow->first_edge[direction].items[row + 1] - flow->first_edge[direction].items[row];
}

// Whether the source itself has paths meet between the row and the last branch before it.
static bool follows_join(const struct flow *flow, uint32_t row)
{
	while (degree(flow, BACKWARD, row) == 1 && dominator_of(flow, row) < row &&
	       !has(flow, row, ROW_RAN)) {
		row = dominator_of(flow, row);
		if (degree(flow, FORWARD, row) + is(flow, row, STATEMENT_EXITS) > 1)
			return is(flow, row, STATEMENT_LOOP | STATEMENT_COMPOUND);
	}
	return true;
}

// Marks the row as run, unless something that must have run before it stayed silent.
static void believe(struct flow *flow, uint32_t row, enum hit hit)
{
	const struct evidence *own = &flow->evidence.items[row];
	bool is_weak = hit == HIT_JOINED || (own->from_gcc && !(own->facts & SPOT_MARKED));
	bool disputed = false;
	uint32_t top = row;
	for (uint32_t left = flow->count;
	     left && !has(flow, top, ROW_RAN | ROW_DISPUTED) && dominator_of(flow, top) != top;
	     left--) {
		top = dominator_of(flow, top);
		const struct evidence *silence = &flow->evidence.items[top];
		bool is_firm = (silence->facts & (SPOT_MARKED | SPOT_CALLS)) &&
		               (silence->facts & SPOT_HAS_CODE) && !silence->code_hit;
		disputed |= has(flow, top, ROW_DISPUTED) ||
		            (has(flow, top, ROW_SILENT) && (is_weak || is_firm));
	}
	if (!disputed || !flow->is_optimised) {
		mark_ran(flow, row);
		return;
	}
	for (; !has(flow, row, ROW_RAN | ROW_DISPUTED); row = dominator_of(flow, row))
		flow->facts.items[row] |= ROW_DISPUTED;
}

static void weigh_hits(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++)
		if (hit_of(flow, row) == HIT_PROVED)
			believe(flow, row, HIT_PROVED);
	for (uint32_t row = 0; row < flow->count; row++)
		if (hit_of(flow, row) == HIT_JOINED && follows_join(flow, row))
			believe(flow, row, HIT_JOINED);
}

static bool exits(const struct flow *flow, uint32_t row)
{
	return flow->rows[row].flags & STATEMENT_EXITS;
}

static void find_paths(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		bool is_entry = is(flow, row, STATEMENT_ENTRY);
		// A label that nothing leads to is the target of a macro's jump.
		if (!is_entry && !degree(flow, BACKWARD, row) && !has(flow, row, ROW_SILENT) &&
		    !is(flow, row, STATEMENT_ECHO | STATEMENT_NO_PROOF | STATEMENT_OUTSIDE) &&
		    has(flow, dominator_of(flow, row), ROW_RAN)) {
			spread(flow, row, FORWARD, ROW_REACHED, ROW_BARRIER);
			spread(flow, row, FORWARD, ROW_LIVE, ROW_SILENT);
			is_entry = true;
		}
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

static bool has_way_out(const struct flow *flow, uint32_t row)
{
	EACH_NEIGHBOUR(next, flow, FORWARD, row)
	if (has(flow, *next, ROW_LEADS_OUT))
		return true;
	return false;
}

// Control leaves a statement that calls nothing. If silent calls bar every way, then the function
// ran where the debug info has lost its lines.
static bool is_walled_in(const struct flow *flow, uint32_t row)
{
	if ((flow->evidence.items[row].facts & SPOT_CALLS) || !degree(flow, FORWARD, row))
		return false;
	EACH_NEIGHBOUR(next, flow, FORWARD, row)
	if (has(flow, *next, ROW_ESCAPES))
		return false;
	return true;
}

static void doubt_what_follows(struct flow *flow, uint32_t row)
{
	if (is_walled_in(flow, row))
		spread(flow, row, FORWARD, ROW_DISPUTED, ROW_RAN);
	spread(flow, row, FORWARD, ROW_DOUBTED, ROW_BARRIER | ROW_FINISHES | ROW_RAN);
	spread(flow, row, BACKWARD, ROW_FINISHES, ROW_SILENT);
}

// A constant argument can fold a call to one of its early returns, in a function that also ran.
static void doubt_early_returns(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		if (is(flow, row, STATEMENT_ENTRY) && flow->evidence.items[row].may_be_folded)
			spread(flow, row, FORWARD, ROW_FOLDED, ROW_WORKS);
		if (has(flow, row, ROW_FOLDED) && has(flow, row, ROW_SILENT) && exits(flow, row) &&
		    has(flow, dominator_of(flow, row), ROW_RAN))
			flow->facts.items[row] |= ROW_DISPUTED;
	}
}

// Control came to each statement that ran, and went on from it. If every way passes silent code,
// then some of that code ran without a trace. The way out of a loop is tried before its body.
static void find_doubts(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		if (has(flow, row, ROW_CALLED_UNSEEN))
			spread(flow, row, FORWARD, ROW_DOUBTED, ROW_BARRIER);
		if ((exits(flow, row) || has(flow, row, ROW_FINISHES)) &&
		    !has(flow, row, ROW_BARRIER | ROW_RAN))
			spread(flow, row, BACKWARD, ROW_LEADS_OUT, ROW_BARRIER | ROW_RAN);
	}
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t row = flow->count; row--;)
			if (has(flow, row, ROW_RAN) && !has(flow, row, ROW_FINISHES) &&
			    (pass || has_way_out(flow, row)))
				doubt_what_follows(flow, row);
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
	return has(flow, row, ROW_RAN | ROW_UNWATCHED | ROW_DISPUTED) ||
	       (has(flow, row, ROW_LIVE) && has(flow, row, ROW_ESCAPES));
}

// Keeps a long function that stopped early from taking quadratic time.
enum { MOST_STEPS_BACK = 16 };

enum sequel { SEQUEL_OPEN, SEQUEL_IF_CALLS_RETURN, SEQUEL_CERTAIN };

// Whether control had any way but to the row from the nearest of its dominators that ran.
static enum sequel sequel_of(const struct flow *flow, uint32_t row)
{
	uint32_t start = row;
	for (unsigned steps = 0; steps < MOST_STEPS_BACK && !has(flow, start, ROW_RAN); steps++)
		start = dominator_of(flow, start);
	if (start >= row || !has(flow, start, ROW_RAN))
		return SEQUEL_OPEN;
	enum sequel sequel = SEQUEL_CERTAIN;
	for (uint32_t at = start; at < row; at++) {
		if (!may_have_run(flow, at))
			continue;
		if (exits(flow, at))
			return SEQUEL_OPEN;
		EACH_NEIGHBOUR(next, flow, FORWARD, at)
		if ((*next < start || *next > row) && may_have_run(flow, *next))
			return SEQUEL_OPEN;
		sequel = is(flow, at, STATEMENT_MAY_STOP) ? SEQUEL_IF_CALLS_RETURN : sequel;
	}
	return sequel;
}

static void follow_sequels(struct flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		const struct evidence *evidence = &flow->evidence.items[row];
		// A call that an instance lost to a merge is no barrier there.
		bool is_lost =
		        has(flow, row, ROW_BARRIER) && evidence->holders < evidence->instances;
		if (has(flow, row, ROW_RAN) || !(is_lost || may_have_run(flow, row)))
			continue;
		enum sequel sequel = sequel_of(flow, row);
		bool calls_returned =
		        hit_of(flow, row) || (is(flow, row, STATEMENT_NO_PROOF) &&
		                              has(flow, dominator_of(flow, row), ROW_RAN));
		if (sequel && has(flow, row, ROW_BARRIER))
			flow->facts.items[row] |= ROW_DISPUTED;
		else if (sequel == SEQUEL_CERTAIN || (sequel && calls_returned))
			mark_ran(flow, row);
	}
}

static void draw_conclusions(struct flow *flow)
{
	find_silence(flow);
	weigh_hits(flow);
	find_paths(flow);
	find_doubts(flow);
	follow_sequels(flow);
	doubt_early_returns(flow);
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
	if (spot->function.status != STATUS_RAN && spot->function.status != STATUS_NEVER_RAN)
		return verdict_join(spot->verdict, spot->function);
	return verdict_join(spot->verdict, (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_VANISHED });
}

static bool follows_what_ran(const struct flow *flow, uint32_t row)
{
	EACH_NEIGHBOUR(previous, flow, BACKWARD, row)
	if (has(flow, *previous, ROW_RAN))
		return true;
	return false;
}

static struct verdict judge_in_row(const struct flow *flow, uint32_t row, const struct spot *spot)
{
	bool is_echo = is(flow, row, STATEMENT_ECHO);
	if (is_echo)
		row = dominator_of(flow, row);
	bool is_passed = is(flow, row, STATEMENT_NO_PROOF) && !is(flow, row, STATEMENT_LOOP) &&
	                 spot->code_hit > HIT_MOVABLE;
	if (has(flow, row, ROW_RAN) || (is_passed && follows_what_ran(flow, row)))
		return ran(spot);
	if (!flow->is_optimised)
		return spot->seen && !is_echo ? ran(spot) : spot->verdict;
	return may_have_run(flow, row) || hit_of(flow, row) > HIT_MOVABLE ? doubted(spot)
	                                                                  : spot->verdict;
}

// As llvm-cov has it, a line ran if anything on it did, even the brace of `} else if`.
static void judge_in_flow(const struct flow *flow, uint32_t row, struct spot *spot,
                          bool is_first_on_line)
{
	struct verdict own = judge_in_row(flow, row, spot);
	if (is(flow, row, STATEMENT_PUNCTUATION))
		spot->facts &= (uint8_t)~(SPOT_HAS_CODE | SPOT_LEADS | SPOT_MARKED);
	spot->verdict = spot->line_verdict = own;
	if (!is_first_on_line)
		return;
	struct spot codeless = { .verdict = { STATUS_NEVER_RAN }, .function = spot->function };
	while (row && flow->rows[row].line == spot->line && flow->rows[row].column)
		row--;
	do {
		struct verdict other = judge_in_row(flow, row, &codeless);
		if (other.status < spot->line_verdict.status && !is(flow, row, STATEMENT_RESUMES))
			spot->line_verdict = other;
	} while (++row < flow->count && flow->rows[row].line == spot->line);
}

// Without the flow, silence is proof only for a call, or in a function that never ran.
static struct verdict judge_alone(const struct spot *spot)
{
	if ((spot->facts & SPOT_MARKED ? spot->marker_hit : spot->code_hit) > HIT_MOVABLE ||
	    (spot->seen && (spot->facts & (SPOT_NAMES_FUNCTION | SPOT_CALLS)) &&
	     spot->code_hit > HIT_MOVABLE))
		return ran(spot);
	if (spot->seen)
		return spot->is_optimised ? doubted(spot) : ran(spot);
	if (!spot->is_optimised || (spot->facts & SPOT_CALLS) ||
	    spot->function.status == STATUS_NEVER_RAN)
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
	flow->is_optimised = false;
	flow->evidence.count = 0;
	for (uint32_t row = 0; row < flow->count; row++)
		VEC_PUSH(&flow->evidence, (struct evidence){ 0 });
	link_rows(flow, cursor->graph->successors + cursor->first_edge,
	          cursor->end_edge - cursor->first_edge);
	struct spot *end = first;
	for (; end < limit && end->file == first->file &&
	       (end->statement == NONE || end->statement < cursor->end);
	     end++)
		if (is_in_graph(cursor, end))
			add_spot(flow, end->statement - cursor->first, end);
	draw_conclusions(flow);
	for (struct spot *spot = first; spot < end; spot++) {
		if (is_in_graph(cursor, spot))
			judge_in_flow(flow, spot->statement - cursor->first, spot,
			              spot == first || spot[-1].line != spot->line ||
			                      spot[-1].statement == NONE);
		else
			spot->verdict = spot->line_verdict = judge_alone(spot);
	}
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
			spot->verdict = spot->line_verdict = judge_alone(spot);
			next++;
		}
	}
}
