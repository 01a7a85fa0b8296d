#include "query/analysis/lines/flow/shortcuts.h"

#include "query/analysis/lines/flow/row_evidence.h"

// Keeps a long function from taking quadratic time.
enum { MOST_ROWS_AHEAD = 64 };

struct search {
	struct source_flow *flow;
	uint32_t goal;
	bool takes_shortcuts;
};

// No path is threaded past a call, unless a test of the same statement may skip that, as the test
// of a loop over a range skips the making of its element.
static bool always_calls(const struct source_flow *flow, uint32_t row)
{
	const struct row_evidence *evidence = evidence_of(flow, row);
	bool may_skip_call = (row_is(flow, row, STATEMENT_COMPOUND) && evidence->tests_first) ||
	                     (row_is(flow, row, STATEMENT_LOOP) && evidence->has_test);
	return (evidence->facts & SPOT_ANY_CALL) && !may_skip_call &&
	       (is_everywhere(evidence) || row_has(flow, row, ROW_BARRIER));
}

// Whether control that passes the row leaves a trace which a hop lacks. A test needs no branch if
// it became a select. In Rust, the tests of what was just inlined have no code as a rule.
static bool needs_shortcut(const struct source_flow *flow, uint32_t row)
{
	const struct row_evidence *evidence = evidence_of(flow, row);
	bool is_select = evidence->code_hit && !evidence->has_test;
	return row_has(flow, row, ROW_SILENT) ||
	       (statement_chooses(&flow->rows[row]) && !is_select && !flow->is_rust);
}

// clang puts the branch of a `for` on its start, which is not where the next round begins.
static uint32_t test_of(const struct source_flow *flow, uint32_t row)
{
	bool starts_for = row != NONE && row_precedes_loop_test(flow, row) &&
	                  row_is(flow, row_successors(flow, row)[0], STATEMENT_LOOP);
	return starts_for ? row_successors(flow, row)[0] : row;
}

// No way leads to the brace after a jump, which may hold a destructor that other scopes share.
static uint32_t goal_of(const struct source_flow *flow, const struct hop *hop)
{
	bool is_brace = hop->to != NONE && row_is(flow, hop->to, STATEMENT_ECHO);
	return is_brace ? LESSER(hop->to, dominator_of(flow, hop->to)) : hop->to;
}

static bool leads_to_goal(const struct search *search, uint32_t row);

static bool passes_to_goal(const struct search *search, uint32_t row)
{
	struct source_flow *flow = search->flow;
	if (test_of(flow, row) == search->goal)
		return true;
	if (row_has(flow, row, ROW_VISITED))
		return row_has(flow, row, ROW_ON_WAY);
	if (always_calls(flow, row) || flow->pending.count == MOST_ROWS_AHEAD ||
	    (needs_shortcut(flow, row) && !search->takes_shortcuts))
		return false;
	flow->facts.items[row] |= ROW_VISITED;
	VEC_PUSH(&flow->pending, row);
	if (!leads_to_goal(search, row))
		return false;
	flow->facts.items[row] |= ROW_ON_WAY | (search->takes_shortcuts ? ROW_BYPASSED : 0);
	return true;
}

static bool leads_to_goal(const struct search *search, uint32_t row)
{
	bool found = search->goal == NONE && row_exits(search->flow, row);
	EACH_NEIGHBOUR (next, search->flow, FORWARD, row)
		if (!found || search->takes_shortcuts)
			found |= passes_to_goal(search, *next);
	return found;
}

static bool find_ways(const struct search *search, uint32_t start)
{
	struct source_flow *flow = search->flow;
	flow->facts.items[start] |= ROW_VISITED;
	VEC_PUSH(&flow->pending, start);
	bool found = leads_to_goal(search, start);
	while (flow->pending.count)
		flow->facts.items[flow->pending.items[--flow->pending.count]] &=
		        ~(uint32_t)(ROW_VISITED | ROW_ON_WAY);
	return found;
}

void flow_doubt_shortcuts(struct source_flow *flow)
{
	VEC_EACH (hop, &flow->hops) {
		uint32_t from = test_of(flow, hop->from), to = test_of(flow, goal_of(flow, hop));
		bool is_within_head = from == to && hop->from != hop->to;
		if (!is_within_head &&
		    (hop->skips_test || !find_ways(&(struct search){ flow, to, false }, from)))
			find_ways(&(struct search){ flow, to, true }, from);
	}
}
