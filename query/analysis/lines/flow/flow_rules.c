#include "query/analysis/lines/flow/flow_rules.h"

#include "query/analysis/lines/flow/merged_tests.h"
#include "query/analysis/lines/flow/shortcuts.h"

// Without optimisation, nothing outweighs the silence of a call that the source spells. Control
// then took a way that a macro hides. In Rust, such a call may come last, or be skipped.
static bool is_plainly_silent(const struct source_flow *flow, uint32_t row)
{
	return !flow->is_optimised && !flow->is_rust && row_has(flow, row, ROW_QUIET) &&
	       (evidence_of(flow, row)->facts & SPOT_CALLS) &&
	       row_is(flow, row, STATEMENT_MAY_STOP) &&
	       !row_is(flow, row, STATEMENT_COMPOUND | STATEMENT_TRAILS);
}

static void mark_ran(struct source_flow *flow, uint32_t row)
{
	for (uint32_t left = flow->count;
	     left-- && !row_has(flow, row, ROW_RAN) && !is_plainly_silent(flow, row);
	     row = dominator_of(flow, row)) {
		// Its silent code may be that of another build, where control never came.
		bool may_be_absent = row_is(flow, row, STATEMENT_OPTIONAL) &&
		                     !row_is(flow, row, STATEMENT_ENTRY) &&
		                     row_has(flow, row, ROW_QUIET);
		flow->facts.items[row] &=
		        ~(uint32_t)(ROW_SILENT | ROW_BARRIER | (may_be_absent ? 0 : ROW_QUIET));
		flow->facts.items[row] |= may_be_absent ? ROW_DISPUTED : ROW_RAN;
	}
}

// Whether the source itself has paths meet between the row and the last branch before it.
static bool follows_join(const struct source_flow *flow, uint32_t row)
{
	while (row_degree(flow, BACKWARD, row) == 1 && dominator_of(flow, row) < row &&
	       !row_has(flow, row, ROW_RAN)) {
		row = dominator_of(flow, row);
		if (hides_jump(flow, row))
			return false;
		if (row_degree(flow, FORWARD, row) + row_is(flow, row, STATEMENT_EXITS) > 1)
			return row_is(flow, row, STATEMENT_LOOP | STATEMENT_COMPOUND);
	}
	return true;
}

// Marks the row as run, unless something that must have run before it stayed silent.
static void believe(struct source_flow *flow, uint32_t row, enum hit hit)
{
	const struct row_evidence *own = &flow->evidence.items[row];
	bool is_weak =
	        hit == HIT_JOINED || (!(own->facts & SPOT_MARKED) &&
	                              (own->follows_marker || !(own->facts & SPOT_FIRM_HIT)));
	bool disputed = false;
	uint32_t top = row;
	for (uint32_t left = flow->count;
	     left && !row_has(flow, top, ROW_RAN | ROW_DISPUTED) && dominator_of(flow, top) != top;
	     left--) {
		top = dominator_of(flow, top);
		const struct row_evidence *silence = &flow->evidence.items[top];
		bool is_firm = (silence->facts & (SPOT_MARKED | SPOT_ANY_CALL)) &&
		               (silence->facts & SPOT_HAS_CODE) && !silence->code_hit;
		disputed |= row_has(flow, top, ROW_DISPUTED) ||
		            (row_has(flow, top, ROW_SILENT) && (is_weak || is_firm)) ||
		            (is_firm && (silence->facts & SPOT_ANY_CALL));
	}
	if (!disputed || !flow->is_optimised) {
		mark_ran(flow, row);
		return;
	}
	for (; !row_has(flow, row, ROW_RAN | ROW_DISPUTED); row = dominator_of(flow, row))
		flow->facts.items[row] |= ROW_DISPUTED;
}

// A path on which the outcome of a test is known jumps past the test, into the code of its arm.
static void doubt_threaded_test(struct source_flow *flow, uint32_t row)
{
	uint32_t test = dominator_of(flow, row);
	while (test < row && row_degree(flow, FORWARD, test) < 2 &&
	       !row_has(flow, test, ROW_QUIET)) {
		row = test;
		test = dominator_of(flow, row);
	}
	if (row_degree(flow, FORWARD, test) > 1 && !row_has(flow, test, ROW_BARRIER))
		flow->facts.items[test] &= ~(uint32_t)ROW_SILENT;
}

// The arguments of a call are often computed before the loop that holds it. If later code needs
// them too, they are also computed on the way round the call, under its line.
static bool has_only_set_up_call(const struct source_flow *flow, uint32_t row)
{
	const struct row_evidence *own = evidence_of(flow, row);
	return flow->is_optimised && !row_is(flow, row, STATEMENT_ENTRY) &&
	       (own->facts & (SPOT_CALLS | SPOT_CALL_RAN | SPOT_FIRM_HIT | SPOT_MARKED)) ==
	               SPOT_CALLS;
}

static void weigh_hits(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_hit(flow, row) == HIT_PROVED && !has_only_set_up_call(flow, row))
			believe(flow, row, HIT_PROVED);
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_hit(flow, row) == HIT_JOINED && follows_join(flow, row) &&
		    !evidence_of(flow, row)->follows_rival && !has_only_set_up_call(flow, row))
			believe(flow, row, HIT_JOINED);
	for (uint32_t row = 0; row < flow->count; row++)
		if (flow->is_optimised && evidence_of(flow, row)->code_hit > HIT_MOVABLE &&
		    !row_has(flow, row, ROW_RAN) && (evidence_of(flow, row)->facts & SPOT_CALL_RAN))
			doubt_threaded_test(flow, row);
}

static void find_paths(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		bool is_entry = row_is(flow, row, STATEMENT_ENTRY);
		// A label that nothing leads to is the target of a macro's jump.
		if (!is_entry && !row_degree(flow, BACKWARD, row) &&
		    !row_has(flow, row, ROW_SILENT) &&
		    !row_is(flow, row, STATEMENT_ECHO | STATEMENT_NO_PROOF | STATEMENT_OUTSIDE) &&
		    row_has(flow, dominator_of(flow, row), ROW_RAN)) {
			source_flow_spread(flow, row, FORWARD, ROW_REACHED, ROW_BARRIER);
			source_flow_spread(flow, row, FORWARD, ROW_LIVE, ROW_SILENT);
			is_entry = true;
		}
		if (row_has(flow, row, ROW_RAN | ROW_CALLED_UNSEEN | ROW_UNWATCHED))
			source_flow_spread(flow, row, FORWARD, ROW_REACHED, ROW_BARRIER);
		if (row_has(flow, row, ROW_RAN | ROW_UNWATCHED) ||
		    (row_exits(flow, row) && !row_has(flow, row, ROW_BARRIER)))
			source_flow_spread(flow, row, BACKWARD, ROW_ESCAPES, ROW_BARRIER);
		if (row_exits(flow, row) && !row_has(flow, row, ROW_SILENT))
			source_flow_spread(flow, row, BACKWARD, ROW_FINISHES, ROW_SILENT);
		if (is_entry && !row_has(flow, row, ROW_SILENT))
			source_flow_spread(flow, row, FORWARD, ROW_STARTS, ROW_SILENT);
	}
}

static bool has_way_out(const struct source_flow *flow, uint32_t row)
{
	EACH_NEIGHBOUR (next, flow, FORWARD, row)
		if (row_has(flow, *next, ROW_LEADS_OUT))
			return true;
	return false;
}

// Control leaves a statement that calls nothing. If silent calls bar every way, then the function
// ran where the debug info has lost its lines.
static bool is_walled_in(const struct source_flow *flow, uint32_t row)
{
	if ((flow->evidence.items[row].facts & SPOT_ANY_CALL) || !row_degree(flow, FORWARD, row))
		return false;
	EACH_NEIGHBOUR (next, flow, FORWARD, row)
		if (row_has(flow, *next, ROW_ESCAPES))
			return false;
	return true;
}

static void doubt_what_follows(struct source_flow *flow, uint32_t row)
{
	if (is_walled_in(flow, row))
		source_flow_spread(flow, row, FORWARD, ROW_DISPUTED, ROW_RAN);
	source_flow_spread(flow, row, FORWARD, ROW_DOUBTED, ROW_BARRIER | ROW_FINISHES | ROW_RAN);
	source_flow_spread(flow, row, BACKWARD, ROW_FINISHES, ROW_SILENT);
}

// A constant argument can fold a call to one of its early returns, in a function that also ran.
static void doubt_early_returns(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		if (row_is(flow, row, STATEMENT_ENTRY) && flow->evidence.items[row].may_be_folded)
			source_flow_spread(flow, row, FORWARD, ROW_FOLDED, ROW_WORKS);
		if (row_has(flow, row, ROW_FOLDED) && row_has(flow, row, ROW_SILENT) &&
		    row_exits(flow, row) && row_has(flow, dominator_of(flow, row), ROW_RAN))
			flow->facts.items[row] |= ROW_DISPUTED;
	}
}

// A call that left no trace still came to the first statement, though others keep a call there.
// It was folded, or left before the operand that calls.
static void doubt_first_statements(struct source_flow *flow)
{
	for (uint32_t row = 0; row + 1 < flow->count; row++) {
		if (!row_has(flow, row, ROW_CALLED_UNSEEN) || dominator_of(flow, row + 1) != row)
			continue;
		uint32_t first = source_flow_skip_codeless(flow, row + 1);
		if (evidence_of(flow, row)->may_be_folded ||
		    row_is(flow, first, STATEMENT_COMPOUND))
			flow->facts.items[first] |= ROW_DISPUTED;
	}
}

// If it is open whether a function ran, then so it is for what the function does first.
static bool opens_undecided_function(const struct source_flow *flow, uint32_t row)
{
	uint32_t above = dominator_of(flow, row);
	return above < row && row_degree(flow, FORWARD, above) == 1 &&
	       !row_has(flow, row, ROW_BARRIER) &&
	       !row_has(flow, above, ROW_RAN | ROW_CALLED_UNSEEN) &&
	       row_has(flow, above,
	               row_is(flow, above, STATEMENT_ENTRY) ? ROW_UNWATCHED : ROW_OPENS);
}

static bool seems_to_have_run(const struct source_flow *flow, uint32_t row)
{
	return row_has(flow, row, ROW_RAN) ||
	       (row_has(flow, row, ROW_DISPUTED) && row_hit(flow, row) == HIT_PROVED);
}

// A call that an instance lost to a merge is no barrier there.
static bool is_lost_call(const struct source_flow *flow, uint32_t row)
{
	return row_has(flow, row, ROW_BARRIER) && !is_everywhere(evidence_of(flow, row));
}

// Where control must have passed silent code, or made a merged call, such a call is as likely a way
// as any.
static void doubt_lost_calls(struct source_flow *flow)
{
	bool ran_merged_call = false;
	for (uint32_t row = 0; row < flow->count; row++) {
		ran_merged_call |= row_is(flow, row, STATEMENT_ENTRY) &&
		                   (evidence_of(flow, row)->facts & SPOT_MERGED);
		uint32_t above = dominator_of(flow, row);
		uint32_t arm = row_is(flow, above, STATEMENT_NO_PROOF) ? above : row; // its `else`
		uint32_t test = dominator_of(flow, arm);
		bool needs_way = ran_merged_call ? row_has(flow, test, ROW_RAN) ||
		                                           evidence_of(flow, test)->code_hit
		                                 : row_has(flow, test, ROW_RAN) &&
		                                           !row_has(flow, test, ROW_FINISHES);
		if (!is_lost_call(flow, row) || evidence_of(flow, row)->holders || !needs_way)
			continue;
		flow->facts.items[arm] |= ROW_UNTOLD;
		flow->facts.items[row] |= ROW_UNTOLD;
	}
}

// Control came to each statement that ran, and went on from it. If every way passes silent code,
// then some of that code ran without a trace. The way out of a loop is tried before its body.
static void find_doubts(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		if (opens_undecided_function(flow, row))
			flow->facts.items[row] |= ROW_OPENS | ROW_DOUBTED;
		if (row_has(flow, row, ROW_CALLED_UNSEEN) &&
		    (!row_has(flow, row, ROW_ESCAPES) ||
		     (evidence_of(flow, row)->has_stand_in && is_walled_in(flow, row))))
			source_flow_spread(flow, row, FORWARD, ROW_DISPUTED, ROW_RAN);
		if (row_has(flow, row, ROW_CALLED_UNSEEN))
			source_flow_spread(flow, row, FORWARD, ROW_DOUBTED, ROW_BARRIER);
		if (test_selects_result(flow, row))
			source_flow_spread(flow, row, FORWARD, ROW_DOUBTED, ROW_BARRIER | ROW_RAN);
		if ((row_exits(flow, row) || row_has(flow, row, ROW_FINISHES)) &&
		    !row_has(flow, row, ROW_BARRIER | ROW_RAN))
			source_flow_spread(flow, row, BACKWARD, ROW_LEADS_OUT,
			                   ROW_BARRIER | ROW_RAN);
	}
	if (flow->is_optimised)
		doubt_lost_calls(flow);
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t row = flow->count; row--;)
			if (seems_to_have_run(flow, row) && !row_has(flow, row, ROW_FINISHES) &&
			    (pass || has_way_out(flow, row)))
				doubt_what_follows(flow, row);
	for (uint32_t row = 0; row < flow->count; row++) {
		if (row_has(flow, row, ROW_RAN) && !row_has(flow, row, ROW_STARTS)) {
			flow->facts.items[row] &= ~(uint32_t)ROW_DOUBTED;
			source_flow_spread(flow, row, BACKWARD, ROW_DOUBTED,
			                   ROW_BARRIER | ROW_STARTS | ROW_RAN);
			source_flow_spread(flow, row, FORWARD, ROW_STARTS, ROW_SILENT);
		}
	}
	for (uint32_t row = 0; row < flow->count; row++) {
		if (!row_has(flow, row, ROW_ESCAPES) || !row_has(flow, row, ROW_REACHED))
			flow->facts.items[row] &= ~(uint32_t)ROW_DOUBTED;
		if (row_has(flow, row, ROW_RAN | ROW_DOUBTED | ROW_UNWATCHED) ||
		    seems_to_have_run(flow, row))
			source_flow_spread(flow, row, FORWARD, ROW_LIVE, ROW_SILENT);
	}
}

bool row_may_have_run(const struct source_flow *flow, uint32_t row)
{
	return row_has(flow, row,
	               ROW_RAN | ROW_UNWATCHED | ROW_DISPUTED | ROW_TWINNED | ROW_UNTOLD |
	                       ROW_BYPASSED) ||
	       (row_has(flow, row, ROW_LIVE) &&
	        (row_has(flow, row, ROW_ESCAPES) || row_hit(flow, row)));
}

enum sequel { SEQUEL_OPEN, SEQUEL_IF_CALLS_RETURN, SEQUEL_CERTAIN };

// Whether control had any way but to the row from the nearest of its dominators that ran.
static enum sequel sequel_of(const struct source_flow *flow, uint32_t row)
{
	uint32_t start = row;
	for (unsigned steps = 0; steps < MOST_STEPS_BACK && !row_has(flow, start, ROW_RAN); steps++)
		start = dominator_of(flow, start);
	if (start >= row || !row_has(flow, start, ROW_RAN))
		return SEQUEL_OPEN;
	enum sequel sequel = SEQUEL_CERTAIN;
	for (uint32_t at = start; at < row; at++) {
		if (!row_may_have_run(flow, at))
			continue;
		if (hides_jump(flow, at))
			return SEQUEL_OPEN;
		if (row_exits(flow, at) || ((flow->evidence.items[at].facts & SPOT_ABORT_RAN) &&
		                            row_has(flow, at, ROW_RAN)))
			return SEQUEL_OPEN;
		EACH_NEIGHBOUR (next, flow, FORWARD, at)
			if ((*next < start || *next > row) && row_may_have_run(flow, *next))
				return SEQUEL_OPEN;
		sequel = row_is(flow, at, STATEMENT_MAY_STOP) ? SEQUEL_IF_CALLS_RETURN : sequel;
	}
	return sequel;
}

enum passage row_passage(const struct source_flow *flow, uint32_t row)
{
	if (!row_may_have_run(flow, row))
		return PASSAGE_NEVER;
	return row_has(flow, row, ROW_RAN) || sequel_of(flow, row) ? PASSAGE_SURE : PASSAGE_OPEN;
}

static void mark_sequel(struct source_flow *flow, uint32_t row)
{
	mark_ran(flow, row);
	source_flow_spread(flow, row, FORWARD, ROW_LIVE, ROW_SILENT);
	if (flow->is_optimised && row_hit(flow, row) && is_walled_in(flow, row))
		source_flow_spread(flow, row, FORWARD, ROW_DISPUTED, ROW_RAN);
}

static void follow_sequels(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		if (row_has(flow, row, ROW_RAN) ||
		    (row_has(flow, row, ROW_BYPASSED) && row_has(flow, row, ROW_SILENT)) ||
		    !(is_lost_call(flow, row) || row_may_have_run(flow, row)))
			continue;
		enum sequel sequel = sequel_of(flow, row);
		bool calls_returned = row_hit(flow, row) || row_has(flow, row, ROW_MATCHED) ||
		                      (row_is(flow, row, STATEMENT_NO_PROOF) &&
		                       row_has(flow, dominator_of(flow, row), ROW_RAN));
		if (sequel && row_has(flow, row, ROW_BARRIER))
			flow->facts.items[row] |= ROW_DISPUTED;
		else if (sequel == SEQUEL_CERTAIN || (sequel && calls_returned))
			mark_sequel(flow, row);
	}
}

void flow_conclude(struct source_flow *flow)
{
	flow_weigh_evidence(flow);
	weigh_hits(flow);
	flow_doubt_merged_tests(flow);
	flow_doubt_shortcuts(flow);
	find_paths(flow);
	find_doubts(flow);
	follow_sequels(flow);
	doubt_early_returns(flow);
	doubt_first_statements(flow);
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_is(flow, row, STATEMENT_ENTRY) && flow->evidence.items[row].has_twin)
			source_flow_spread(flow, row, FORWARD, ROW_TWINNED, 0);
}
