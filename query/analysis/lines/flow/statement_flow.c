#include "query/analysis/lines/flow/statement_flow.h"

#include "query/analysis/lines/flow/flow_rules.h"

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

static bool follows_what_ran(const struct source_flow *flow, uint32_t row)
{
	EACH_NEIGHBOUR (previous, flow, BACKWARD, row)
		if (row_has(flow, *previous, ROW_RAN))
			return true;
	return false;
}

// A pattern ran if its arm did, but a guard runs before that. One that has lost its test may have
// been merged with that of the pattern.
static bool guard_may_have_run(const struct source_flow *flow, uint32_t pattern,
                               const struct spot *spot)
{
	uint32_t head = dominator_of(flow, dominator_of(flow, pattern));
	return row_is(flow, pattern, STATEMENT_COMPOUND) &&
	       (spot->seen || (flow->is_optimised && !evidence_of(flow, pattern)->has_test &&
	                       row_has(flow, head, ROW_RAN)));
}

// Each alternative of a pattern binds its names with code of its own, and only one of them matches.
static bool may_be_other_alternative(const struct source_flow *flow, uint32_t pattern,
                                     const struct spot *spot)
{
	return !spot->seen && row_is(flow, pattern, STATEMENT_ALTERNATIVES);
}

// For a row that is not known to have run. It can lack code even so: gcc leaves both arms of `?:`
// on the colon, and an arm that only gives back what its pattern bound has nothing to do.
static struct verdict judge_unoptimised(const struct source_flow *flow, uint32_t row,
                                        const struct spot *spot, bool is_echo)
{
	bool may_lack_code = is_echo ? spot->seen
	                             : row_is(flow, row, STATEMENT_COMPOUND) &&
	                                       !row_is(flow, row, STATEMENT_NO_PROOF);
	if ((row_has(flow, row, ROW_UNTOLD) && !row_has(flow, row, ROW_UNREACHED)) ||
	    (may_lack_code && (is_echo || !row_is(flow, row, STATEMENT_IDLE)) &&
	     !(evidence_of(flow, row)->facts & SPOT_HAS_CODE) && row_may_have_run(flow, row)))
		return doubted(spot);
	return spot->seen && !is_echo && !row_has(flow, row, ROW_STRAY) ? ran(spot) : spot->verdict;
}

static struct verdict judge_in_row(const struct source_flow *flow, uint32_t row,
                                   const struct spot *spot)
{
	bool is_echo = row_is(flow, row, STATEMENT_ECHO);
	bool is_tried_guard = is_echo && guard_may_have_run(flow, row, spot);
	bool may_be_unmatched = is_echo && may_be_other_alternative(flow, row, spot);
	if (is_echo)
		row = dominator_of(flow, row);
	if (may_be_unmatched && row_has(flow, row, ROW_RAN))
		return flow->is_optimised ? doubted(spot) : spot->verdict;
	bool is_passed = row_is(flow, row, STATEMENT_NO_PROOF) &&
	                 !row_is(flow, row, STATEMENT_LOOP) && spot->code_hit > HIT_MOVABLE;
	if (row_has(flow, row, ROW_RAN) || (is_passed && follows_what_ran(flow, row)))
		return ran(spot);
	if (is_tried_guard) // an optimiser has the arms share their like guards
		return flow->is_optimised ? doubted(spot) : ran(spot);
	if (!flow->is_optimised)
		return judge_unoptimised(flow, row, spot, is_echo);
	bool may_have_run =
	        row_may_have_run(flow, row) || row_hit(flow, row) > HIT_MOVABLE ||
	        (row_has(flow, row, ROW_REACHED) && evidence_of(flow, row)->code_hit > HIT_MOVABLE);
	return may_have_run ? doubted(spot) : spot->verdict;
}

static bool trails_on(const struct source_flow *flow, uint32_t row, uint32_t line)
{
	return row_is(flow, row, STATEMENT_TRAILS) &&
	       (flow->rows[row].line == line || !row_is(flow, row, STATEMENT_RESUMES));
}

// Without the flow, silence is proof only for a call, or in a function that never ran.
static struct verdict judge_alone(const struct spot *spot)
{
	if ((spot->facts & SPOT_MARKED ? spot->marker_hit : spot->code_hit) > HIT_MOVABLE ||
	    (spot->seen && (spot->facts & (SPOT_NAMES_FUNCTION | SPOT_ANY_CALL)) &&
	     spot->code_hit == HIT_PROVED))
		return ran(spot);
	if (spot->seen)
		return spot->is_optimised ? doubted(spot) : ran(spot);
	if (!spot->is_optimised || (spot->facts & SPOT_ANY_CALL) ||
	    spot->function.status == STATUS_NEVER_RAN)
		return spot->verdict;
	return verdict_join(spot->verdict, (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_NO_SOURCE });
}

// As llvm-cov has it, a line ran if anything on it did, even the brace of `} else if`.
static void judge_in_flow(const struct source_flow *flow, uint32_t row, struct spot *spot,
                          bool is_first_on_line)
{
	// Without columns, the head of a closure seems to run with the statement that makes it.
	if (spot->from_go && spot->function.status != STATUS_RAN) {
		bool is_open = !spot->seen && spot->function.status != STATUS_NEVER_RAN;
		spot->verdict = spot->line_verdict = is_open ? doubted(spot) : judge_alone(spot);
		return;
	}
	struct verdict own = judge_in_row(flow, row, spot);
	spot->verdict = spot->line_verdict = own;
	if (row_is(flow, row, STATEMENT_PUNCTUATION)) {
		spot->facts &= (uint16_t)~(SPOT_HAS_CODE | SPOT_LEADS | SPOT_MARKED);
		if (row_is(flow, row, STATEMENT_TRAILS))
			spot->line_verdict = (struct verdict){ STATUS_NEVER_RAN };
	}
	// Compilers put a test or a join on the sign that ends a skipped operand.
	if (row_is(flow, row, STATEMENT_RESUMES) && trails_on(flow, row, spot->line) &&
	    !(spot->facts & SPOT_CALL_RAN))
		spot->line_verdict = (struct verdict){ STATUS_NEVER_RAN };
	if (!is_first_on_line)
		return;
	struct spot codeless = { .verdict = { STATUS_NEVER_RAN }, .function = spot->function };
	while (row && flow->rows[row].line == spot->line && flow->rows[row].column)
		row--;
	for (uint32_t first = row;
	     row < flow->count && (row == first || flow->rows[row].line == spot->line); row++) {
		struct verdict other = judge_in_row(flow, row, &codeless);
		if (other.status < spot->line_verdict.status && !trails_on(flow, row, spot->line))
			spot->line_verdict = other;
	}
}

// Walks through a file's graphs, which follow each other.
struct graph_cursor {
	const struct source_graph *graph;
	uint32_t first, end, first_edge, end_edge;
};

// The sorted hops that no graph has come to yet.
struct hop_cursor {
	const struct hop *next, *end;
};

static void take_hops(struct source_flow *flow, struct hop_cursor *hops, uint32_t file,
                      uint32_t first)
{
	for (; hops->next != hops->end &&
	       map_key(hops->next->file, hops->next->from) < map_key(file, first + flow->count);
	     hops->next++) {
		struct hop hop = *hops->next;
		hop.from -= first;
		hop.to -= hop.to == NONE ? 0 : first;
		if (hop.file == file && hop.from < flow->count &&
		    (hop.to < flow->count || hops->next->to == NONE))
			VEC_PUSH(&flow->hops, hop);
	}
}

static bool seek_graph(struct graph_cursor *cursor, uint32_t row)
{
	const struct source_graph *graph = cursor->graph;
	while (cursor->end <= row) {
		cursor->first = cursor->end;
		cursor->first_edge = cursor->end_edge;
		for (bool ended = false; !ended && cursor->end < graph->count; cursor->end++) {
			uint32_t edges = graph->rows[cursor->end].successors;
			if (edges > graph->successor_count - cursor->end_edge)
				return false; // a damaged store
			cursor->end_edge += edges;
			ended = graph->rows[cursor->end].flags & STATEMENT_OUTSIDE;
		}
	}
	return row >= cursor->first;
}

static bool is_in_graph(const struct graph_cursor *cursor, const struct spot *spot)
{
	return spot->statement >= cursor->first && spot->statement < cursor->end;
}

// Judges the spots of the graph that holds `first`, and returns the spot after them.
static struct spot *judge_graph(struct source_flow *flow, const struct graph_cursor *cursor,
                                struct hop_cursor *hops, struct spot *first,
                                const struct spot *limit)
{
	source_flow_open(flow, cursor->graph->rows + cursor->first, cursor->end - cursor->first,
	                 cursor->graph->successors + cursor->first_edge,
	                 cursor->end_edge - cursor->first_edge);
	flow->is_rust = cursor->graph->is_rust;
	take_hops(flow, hops, first->file, cursor->first);
	struct spot *end = first;
	for (; end < limit && end->file == first->file &&
	       (end->statement == NONE || end->statement < cursor->end);
	     end++)
		if (is_in_graph(cursor, end))
			flow_add_spot(flow, end->statement - cursor->first, end);
	flow_conclude(flow);
	for (uint32_t row = 0; cursor->graph->passages && row < flow->count; row++)
		cursor->graph->passages[cursor->first + row] = (uint8_t)row_passage(flow, row);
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
	SCOPED(source_flow_free) struct source_flow flow = { 0 };
	struct graph_cursor cursor = { 0 };
	struct hop_cursor hops = { spots->hops.items, spots->hops.items + spots->hops.count };
	// Go gives a spill or a reload the line of a later use, which control may not come to.
	VEC_EACH (spot, &spots->list)
		if (spot->from_go && spot->is_optimised && spot->has_silent_part &&
		    !(spot->facts & (SPOT_FIRM_HIT | SPOT_NAMES_FUNCTION)))
			spot->code_hit = LESSER(spot->code_hit, HIT_MOVABLE);
	for (size_t next = 0; next < spots->list.count;) {
		struct spot *spot = &spots->list.items[next];
		if (cursor.graph != &spots->graphs.items[spot->file])
			cursor = (struct graph_cursor){ &spots->graphs.items[spot->file] };
		if (spot->statement != NONE && seek_graph(&cursor, spot->statement)) {
			next = (size_t)(judge_graph(&flow, &cursor, &hops, spot,
			                            spots->list.items + spots->list.count) -
			                spots->list.items);
		} else {
			spot->verdict = spot->line_verdict = judge_alone(spot);
			next++;
		}
	}
}
