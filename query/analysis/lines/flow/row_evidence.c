#include "query/analysis/lines/flow/row_evidence.h"

#include "query/analysis/lines/flow/stray_code.h"

static bool is_undecided(struct verdict verdict)
{
	return verdict.status == STATUS_MAYBE_RAN || verdict.status == STATUS_UNOBSERVED;
}

// The head of a `match` may have no code but that of its patterns.
static void note_tried_pattern(struct source_flow *flow, uint32_t arm)
{
	flow->facts.items[arm] |= ROW_MATCHED;
	if (flow->is_rust)
		evidence_of(flow, dominator_of(flow, arm))->code_hit = HIT_PROVED;
}

// g++ gives the closing brace of a lambda the code of the statement that holds it.
static bool ends_lambda(const struct source_flow *flow, uint32_t row)
{
	return row + 1 < flow->count && row_is(flow, row, STATEMENT_NO_PROOF | STATEMENT_ECHO) &&
	       row_is(flow, row + 1, STATEMENT_TRAILS) &&
	       row_is(flow, row + 1, STATEMENT_MAY_STOP) &&
	       !row_is(flow, row + 1, STATEMENT_NO_PROOF | STATEMENT_ECHO);
}

void flow_add_spot(struct source_flow *flow, uint32_t row, const struct spot *spot)
{
	flow->is_optimised |= spot->is_optimised;
	while (row_is(flow, row, STATEMENT_RESUMES) && dominator_of(flow, row) < row)
		row = dominator_of(flow, row);
	struct row_evidence *evidence = &flow->evidence.items[row];
	evidence->has_test |= spot->has_test;
	if (row_is(flow, row, STATEMENT_ECHO) && dominator_of(flow, row) > row && spot->seen &&
	    !spot->is_optimised)
		note_tried_pattern(flow, dominator_of(flow, row));
	if (spot->seen && spot->from_gcc && !spot->is_optimised && ends_lambda(flow, row))
		evidence_of(flow, dominator_of(flow, row + 1))->code_hit = HIT_PROVED;
	if (row_is(flow, row, STATEMENT_NO_PROOF | STATEMENT_ECHO))
		return;
	// A jump calls nothing, so these are the destructors of a scope that ends with it.
	if (row_is(flow, row, STATEMENT_LEAVES) && (spot->facts & SPOT_CALL_RAN) &&
	    !spot->is_optimised) {
		flow->facts.items[row] |= ROW_UNTOLD | ROW_STRAY;
		return;
	}
	evidence->facts |= spot->facts;
	evidence->tests_first |= spot->has_test && !(evidence->facts & SPOT_ANY_CALL);
	evidence->follows_rival |= spot->follows_rival;
	evidence->has_twin |= spot->has_twin;
	evidence->has_stand_in |= spot->has_stand_in;
	evidence->from_gcc |= spot->from_gcc;
	evidence->keeps_call |= spot->keeps_call;
	evidence->may_be_folded |= spot->may_be_folded;
	flow->facts.items[row] |=
	        (spot->facts & SPOT_ANY_CALL) || row_is(flow, row, STATEMENT_LOOP) ? ROW_WORKS : 0;
	evidence->code_hit = GREATER(evidence->code_hit, spot->code_hit);
	evidence->marker_hit = GREATER(evidence->marker_hit, spot->marker_hit);
	// The rest of that place may be a landing pad of the scope, whose silence says nothing.
	if (!spot->ends_scope || (spot->facts & (SPOT_ANY_CALL | SPOT_FIRM)))
		evidence->holders = GREATER(evidence->holders, spot->holders);
	evidence->instances += spot->instances;
	bool is_head = row_is(flow, row, STATEMENT_ENTRY) && (spot->facts & SPOT_NAMES_FUNCTION);
	flow->facts.items[row] |=
	        (is_undecided(spot->verdict) ? ROW_UNWATCHED : 0) |
	        (is_head && spot->unseen.status != STATUS_NEVER_RAN ? ROW_CALLED_UNSEEN : 0);
}

// A marker at the edge of a block may belong to its neighbour, so silent code counts against it.
static enum hit marked_row_hit(const struct row_evidence *evidence)
{
	bool may_be_shared = evidence->follows_rival && !(evidence->facts & SPOT_FIRM_HIT);
	if (evidence->code_hit == HIT_PROVED && !may_be_shared &&
	    (evidence->marker_hit || (evidence->facts & SPOT_CALL_RAN)))
		return HIT_PROVED;
	if (evidence->code_hit || !(evidence->facts & SPOT_HAS_CODE))
		return evidence->marker_hit;
	bool calls = evidence->facts & SPOT_ANY_CALL;
	if (calls && is_everywhere(evidence))
		return HIT_NONE;
	return calls || is_everywhere(evidence) ? LESSER(evidence->marker_hit, HIT_MOVABLE)
	                                        : evidence->marker_hit;
}

// The nearest dominator that is more than a label or an `else`, which gcc need not mark.
static uint32_t statement_above(const struct source_flow *flow, uint32_t row)
{
	uint32_t above = dominator_of(flow, row);
	while (row_is(flow, above, STATEMENT_IDLE | STATEMENT_NO_PROOF) &&
	       !(evidence_of(flow, above)->facts & SPOT_MARKED) &&
	       dominator_of(flow, above) < above)
		above = dominator_of(flow, above);
	return above;
}

// gcc marks the head of a template, but not its statements. Only the head dominates a label, so
// there the first statement tells whether there are markers.
static bool has_lost_marker(const struct source_flow *flow, uint32_t row)
{
	uint32_t above = statement_above(flow, row);
	if (row_is(flow, above, STATEMENT_ENTRY) && above < row)
		above++;
	return (evidence_of(flow, above)->facts & ~evidence_of(flow, row)->facts) & SPOT_MARKED;
}

// gcc makes one test of two nested ones, and leaves the branch on the inner.
static bool has_branch_of_guard(const struct source_flow *flow, uint32_t row)
{
	const struct row_evidence *own = evidence_of(flow, row);
	uint32_t guard = statement_above(flow, row);
	if (row_precedes_loop_test(flow, guard))
		guard = statement_above(flow, guard);
	return own->has_test && own->marker_hit < HIT_JOINED && !(own->facts & SPOT_CALL_RAN) &&
	       statement_branches(&flow->rows[guard]) && !evidence_of(flow, guard)->has_test &&
	       (evidence_of(flow, guard)->facts & SPOT_MARKED);
}

// gcc leaves their lines on instructions that it hoists or merges, so there the markers decide. It
// drops the markers of a branch that it flattens, and writes none in templates.
enum hit row_hit(const struct source_flow *flow, uint32_t row)
{
	const struct row_evidence *evidence = &flow->evidence.items[row];
	if (!flow->is_optimised)
		return evidence->code_hit ? HIT_PROVED : HIT_NONE;
	if (row_is(flow, row, STATEMENT_ENTRY))
		return evidence->code_hit;
	// The jumps of several such macros are merged into one, so only the test tells.
	bool may_share_jump =
	        hides_jump(flow, row) && !(evidence->facts & (SPOT_FIRM_HIT | SPOT_CALL_RAN));
	if (may_share_jump || has_branch_of_guard(flow, row))
		return LESSER(GREATER(evidence->code_hit, evidence->marker_hit), HIT_MOVABLE);
	if (evidence->facts & SPOT_MARKED)
		return marked_row_hit(evidence);
	bool may_be_moved = has_lost_marker(flow, row) && (!(evidence->facts & SPOT_ANY_CALL) ||
	                                                   evidence->code_hit == HIT_JOINED);
	return may_be_moved ? LESSER(evidence->code_hit, HIT_MOVABLE) : evidence->code_hit;
}

// Whether control cannot pass the row without a call. An assertion aborts only on one side.
static bool must_call(const struct row_evidence *evidence)
{
	return (evidence->facts & SPOT_CALLS) ||
	       (evidence->facts & (SPOT_ABORTS | SPOT_BRANCHES)) == SPOT_ABORTS ||
	       ((evidence->facts & SPOT_INLINES_ABORT) && is_everywhere(evidence));
}

// As in a run of macros for logging, each of which asks whether that is on.
static bool follows_test_of_macro(const struct source_flow *flow, uint32_t row)
{
	for (unsigned steps = 0; steps < MOST_STEPS_BACK && row_is(flow, row, STATEMENT_MACRO);
	     steps++, row = dominator_of(flow, row))
		if (evidence_of(flow, row)->has_test)
			return steps && evidence_of(flow, row)->code_hit;
	return false;
}

// The branch of a `for` with three parts may have the place of another of them.
static bool holds_own_test(const struct source_flow *flow, uint32_t row)
{
	return statement_chooses(&flow->rows[row]) &&
	       !(row_is(flow, row, STATEMENT_LOOP) &&
	         row_precedes_loop_test(flow, dominator_of(flow, row)));
}

// Whether the row has code, all of it watched, and none that ran can be its own.
static bool is_quiet(const struct source_flow *flow, uint32_t row)
{
	const struct row_evidence *evidence = evidence_of(flow, row);
	if (!(evidence->facts & (SPOT_HAS_CODE | SPOT_MARKED)) || row_hit(flow, row) ||
	    evidence->code_hit > HIT_MOVABLE || row_has(flow, row, ROW_UNWATCHED))
		return false;
	// A test may be merged with the one before it, or into a switch. That leaves only the
	// failure of an assertion, or the call that a condition makes on one side, or, where gcc
	// has dropped the marker too, a value that it computed ahead.
	bool lost_test = (row_is(flow, row, STATEMENT_ASSERTS) && !(evidence->facts & SPOT_FIRM)) ||
	                 (holds_own_test(flow, row) &&
	                  ((evidence->facts & SPOT_CALLS) || has_lost_marker(flow, row)) &&
	                  !evidence->has_test) ||
	                 follows_test_of_macro(flow, row);
	return !flow->is_optimised ||
	       !(lost_test || (evidence->facts & (SPOT_CALL_RAN | SPOT_ABORT_RAN | SPOT_MERGED)));
}

// An inlined copy or a template instance may have lost a statement that the others keep, to a
// constant or to a merge, and then their silence says nothing of it.
static void find_silence(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		struct row_evidence *evidence = &flow->evidence.items[row];
		const struct row_evidence *above =
		        &flow->evidence
		                 .items[dominator_of(flow, row) < row ? dominator_of(flow, row)
		                                                      : row - !!row];
		if (!row_is(flow, row, STATEMENT_ENTRY))
			evidence->instances = above->instances;
		evidence->follows_marker = (evidence->facts & SPOT_MARKED) || above->follows_marker;
		if (!is_quiet(flow, row))
			continue;
		bool may_skip_call = row_is(flow, row, STATEMENT_MACRO) && evidence->has_test;
		bool bars = (must_call(evidence) && !may_skip_call) || !flow->is_optimised;
		flow->facts.items[row] |=
		        ROW_QUIET | (bars ? ROW_SILENT : 0) |
		        (bars && (evidence->keeps_call || !flow->is_optimised) ? ROW_BARRIER : 0) |
		        (is_everywhere(evidence) ? ROW_SILENT : 0);
	}
}

// The first row with code on the way from `row` to where paths join; else NONE.
static uint32_t first_code_from(const struct source_flow *flow, uint32_t row)
{
	while (!(flow->evidence.items[row].facts & (SPOT_HAS_CODE | SPOT_MARKED))) {
		if (!row_degree(flow, FORWARD, row))
			return NONE;
		uint32_t next = row_successors(flow, row)[0];
		if (next <= row || dominator_of(flow, next) != row)
			return NONE;
		row = next;
	}
	return row;
}

// Whether the statements from `row` to where paths join do something, and have no code for it.
static bool lost_its_code(const struct source_flow *flow, uint32_t row)
{
	if (first_code_from(flow, row) != NONE)
		return false;
	for (uint32_t at = row; at < flow->count && (at == row || dominator_of(flow, at) == at - 1);
	     at++)
		if (!row_is(flow, at, STATEMENT_IDLE | STATEMENT_NO_PROOF | STATEMENT_ECHO))
			return true;
	return false;
}

// Arms that only choose a value share their code or become a table, and then several have none. The
// lines that are left on such code may be those of any of them.
static void doubt_value_arms(struct source_flow *flow, uint32_t choice)
{
	uint32_t codeless = 0, last = NONE;
	EACH_NEIGHBOUR (arm, flow, FORWARD, choice) {
		codeless += *arm != last && lost_its_code(flow, *arm);
		last = *arm;
	}
	if (codeless < 2)
		return;
	EACH_NEIGHBOUR (arm, flow, FORWARD, choice) {
		uint32_t row = first_code_from(flow, *arm);
		if (row == NONE ||
		    (flow->evidence.items[row].facts & (SPOT_ANY_CALL | SPOT_FIRM | SPOT_MARKED)))
			continue;
		flow->evidence.items[row].code_hit =
		        LESSER(flow->evidence.items[row].code_hit, HIT_MOVABLE);
		flow->facts.items[row] &= ~(uint32_t)ROW_SILENT;
	}
}

void flow_weigh_evidence(struct source_flow *flow)
{
	flow_correct_stray_code(flow);
	find_silence(flow);
	for (uint32_t row = 0; row < flow->count; row++)
		if (flow->is_optimised && row_degree(flow, FORWARD, row) > 2)
			doubt_value_arms(flow, row);
}
