#include "query/analysis/lines/flow/merged_tests.h"

// Two tests in a row become one where both lead to the same place, as when the first returns.
static void doubt_merged_test(struct source_flow *flow, uint32_t first)
{
	if (!row_has(flow, first, ROW_RAN) || row_degree(flow, FORWARD, first) != 2)
		return;
	const uint32_t *arms = row_successors(flow, first);
	uint32_t jump = LESSER(arms[0], arms[1]), second = GREATER(arms[0], arms[1]);
	if (!row_is(flow, jump, STATEMENT_IDLE) ||
	    (evidence_of(flow, jump)->facts & (SPOT_HAS_CODE | SPOT_MARKED)))
		return;
	for (; second < flow->count && !row_has(flow, second, ROW_BARRIER); second++) {
		bool chooses = row_degree(flow, FORWARD, second) > 1;
		if (!chooses && !row_is(flow, second, STATEMENT_LOOP))
			return;
		flow->facts.items[second] &= ~(uint32_t)ROW_SILENT;
		if (chooses)
			return;
	}
}

// Whether a way from the test leads to the same code as the row does.
static bool can_fail_to(const struct source_flow *flow, uint32_t test, uint32_t row)
{
	EACH_NEIGHBOUR (next, flow, FORWARD, test)
		if (source_flow_skip_codeless(flow, *next) == source_flow_skip_codeless(flow, row))
			return true;
	return false;
}

// LLVM merges a test with the one above it if both fail to one place. The inner one still has
// silent code if it has more operands, or is that of a loop, which repeats it after each round.
static void doubt_nested_test(struct source_flow *flow, uint32_t outer)
{
	if (!row_has(flow, outer, ROW_RAN) || row_degree(flow, FORWARD, outer) != 2 ||
	    evidence_of(flow, outer)->from_gcc)
		return;
	const uint32_t *arms = row_successors(flow, outer);
	for (unsigned side = 0; side < 2; side++) {
		uint32_t first = source_flow_skip_codeless(flow, arms[side]), test = first;
		if (row_precedes_loop_test(flow, first))
			test = row_successors(flow, first)[0]; // after the start of a `for`
		bool keeps_code =
		        row_is(flow, test, STATEMENT_COMPOUND) ||
		        (row_is(flow, test, STATEMENT_LOOP) && !row_has(flow, test, ROW_BARRIER));
		if (first <= outer || row_degree(flow, FORWARD, test) != 2 || !keeps_code ||
		    (first != test && row_has(flow, first, ROW_BARRIER)) ||
		    !can_fail_to(flow, test, arms[!side]))
			continue;
		flow->facts.items[first] &= ~(uint32_t)(ROW_SILENT | ROW_BARRIER);
		flow->facts.items[test] &= ~(uint32_t)(ROW_SILENT | ROW_BARRIER);
	}
}

void flow_doubt_merged_tests(struct source_flow *flow)
{
	for (uint32_t row = 0; flow->is_optimised && row < flow->count; row++) {
		doubt_merged_test(flow, row);
		doubt_nested_test(flow, row);
	}
}

bool test_selects_result(const struct source_flow *flow, uint32_t row)
{
	if (!flow->is_optimised || !row_has(flow, row, ROW_RAN) || row + 1 == flow->count ||
	    !statement_branches(&flow->rows[row]) || !evidence_of(flow, row)->code_hit ||
	    evidence_of(flow, row)->has_test)
		return false;
	uint32_t arm = source_flow_skip_codeless(flow, row + 1);
	return row_exits(flow, arm) && dominator_of(flow, row + 1) == row &&
	       !row_is(flow, arm, STATEMENT_NO_PROOF) &&
	       !(evidence_of(flow, arm)->facts & SPOT_HAS_CODE);
}
