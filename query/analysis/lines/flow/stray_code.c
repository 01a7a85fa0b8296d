#include "query/analysis/lines/flow/stray_code.h"

// Its code may as well be that of another statement.
static void disown_code(struct source_flow *flow, uint32_t row)
{
	*evidence_of(flow, row) = (struct row_evidence){ 0 };
	flow->facts.items[row] |= ROW_UNTOLD | ROW_STRAY;
}

// clang sets a coroutine up under the line of such a statement, so only its calls tell. gcc gives
// the first `co_return` that returns nothing the calls of all the others.
static void doubt_suspension(struct source_flow *flow, uint32_t row)
{
	struct row_evidence *own = evidence_of(flow, row);
	if (flow->is_optimised) {
		if (!(own->facts & SPOT_CALL_RAN))
			own->code_hit = LESSER(own->code_hit, HIT_MOVABLE);
	} else if ((own->facts & (SPOT_CALLS | SPOT_CALL_RAN)) == SPOT_CALLS) {
		own->code_hit = HIT_NONE;
		flow->facts.items[row] |= ROW_STRAY;
	} else if ((own->facts & SPOT_CALLS) && own->from_gcc &&
	           row_is(flow, row, STATEMENT_IDLE)) {
		disown_code(flow, row);
	}
}

// A function's cleanups share their last call, and rustc stores constants for the debugger on
// entry. Such a hit does not count against the silence of what leads to it.
static void drop_stray_hits(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		struct row_evidence *own = &flow->evidence.items[row];
		uint32_t above = dominator_of(flow, row);
		bool follows_silence = above < row && row_has(flow, above, ROW_UNREACHED);
		bool only_aborted = (own->facts & (SPOT_CALLS | SPOT_CALL_RAN | SPOT_ABORT_RAN)) ==
		                    (SPOT_CALLS | SPOT_ABORT_RAN);
		if (own->code_hit < HIT_PROVED && !row_is(flow, row, STATEMENT_ENTRY) &&
		    ((follows_silence && !(own->facts & SPOT_CALL_RAN)) || only_aborted)) {
			own->code_hit = HIT_NONE;
			flow->facts.items[row] |= ROW_STRAY;
		}
		if (own->code_hit)
			flow->facts.items[above] &= ~(uint32_t)ROW_UNREACHED;
		if (!own->code_hit && !row_has(flow, row, ROW_UNWATCHED) &&
		    (follows_silence ||
		     ((own->facts & SPOT_CALLS) && !row_is(flow, row, STATEMENT_MACRO))))
			flow->facts.items[row] |= ROW_UNREACHED;
	}
}

// Whether the source has another way on from `from` than `to`, which control may have taken.
static bool has_other_way(const struct source_flow *flow, uint32_t from, uint32_t to)
{
	bool found = row_exits(flow, from) || (evidence_of(flow, from)->facts & SPOT_ANY_CALL);
	EACH_NEIGHBOUR (next, flow, FORWARD, from)
		found |= *next != to && (evidence_of(flow, *next)->code_hit ||
		                         !(evidence_of(flow, *next)->facts & SPOT_HAS_CODE));
	return found;
}

enum arrival { ARRIVAL_NONE, ARRIVAL_POSSIBLE, ARRIVAL_CERTAIN };

// Whether control came to the row from a statement that ran, past a join and any braces.
static enum arrival arrival_at(const struct source_flow *flow, uint32_t row, bool has_joined,
                               unsigned *steps)
{
	has_joined |= row_degree(flow, BACKWARD, row) > 1;
	enum arrival best = ARRIVAL_NONE;
	EACH_NEIGHBOUR (previous, flow, BACKWARD, row) {
		const struct row_evidence *evidence = evidence_of(flow, *previous);
		enum arrival arrival = ARRIVAL_NONE;
		if (*previous >= row || row_degree(flow, FORWARD, *previous) > 2 ||
		    ++*steps > MOST_STEPS_BACK)
			continue;
		bool hides_jump = evidence->has_test && row_degree(flow, FORWARD, *previous) == 1;
		if (row_is(flow, *previous, STATEMENT_NO_PROOF))
			arrival = arrival_at(flow, *previous, has_joined, steps);
		else if (has_joined && evidence->code_hit && !hides_jump &&
		         !(evidence->facts & SPOT_ABORT_RAN))
			arrival = has_other_way(flow, *previous, row) ? ARRIVAL_POSSIBLE
			                                              : ARRIVAL_CERTAIN;
		best = GREATER(best, arrival);
	}
	return best;
}

// gcc sends a jump to a `break` straight on to where that leads.
static void follow_skipped_jump(struct source_flow *flow, uint32_t row)
{
	enum arrival arrival = arrival_at(flow, row, false, &(unsigned){ 0 });
	if (arrival == ARRIVAL_CERTAIN)
		evidence_of(flow, row)->code_hit = HIT_PROVED;
	else if (arrival == ARRIVAL_POSSIBLE)
		flow->facts.items[row] |= ROW_UNTOLD;
}

// g++ keeps one of two statements that return the object which the caller made room for.
static void doubt_shared_return(struct source_flow *flow, uint32_t row)
{
	uint32_t test = dominator_of(flow, row);
	EACH_NEIGHBOUR (arm, flow, FORWARD, test)
		if (*arm < row && row_exits(flow, *arm) &&
		    !row_is(flow, *arm, STATEMENT_NO_PROOF) &&
		    !(evidence_of(flow, *arm)->facts & SPOT_HAS_CODE))
			disown_code(flow, row);
}

// Unlike a label, it does not lead to the next row.
static bool is_jump(const struct source_flow *flow, uint32_t row)
{
	EACH_NEIGHBOUR (next, flow, FORWARD, row)
		if (*next == row + 1)
			return false;
	return row_is(flow, row, STATEMENT_IDLE);
}

static bool is_only_exit(const struct source_flow *flow, uint32_t row)
{
	for (uint32_t other = 0; other < flow->count; other++)
		if (other != row && row_exits(flow, other))
			return false;
	return true;
}

// The `return` of the object which the caller made room for is a mere jump too. It cannot be told
// from another, so it counts only where control had no other way.
static bool may_be_bare_return(const struct source_flow *flow, uint32_t row)
{
	return row_exits(flow, row) && !row_is(flow, row, STATEMENT_NO_PROOF) &&
	       row_degree(flow, BACKWARD, row) > 1 &&
	       (is_only_exit(flow, row) ||
	        arrival_at(flow, row, false, &(unsigned){ 0 }) == ARRIVAL_CERTAIN);
}

static void correct_jumps_of_gcc(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		const struct row_evidence *own = evidence_of(flow, row);
		if (!own->from_gcc || (own->facts & (SPOT_ANY_CALL | SPOT_FIRM)))
			continue;
		if (!own->code_hit && (is_jump(flow, row) || may_be_bare_return(flow, row)))
			follow_skipped_jump(flow, row);
		else if ((own->facts & SPOT_MERGED) && row_is(flow, row, STATEMENT_LEAVES))
			disown_code(flow, row);
		else if (own->code_hit && row_exits(flow, row))
			doubt_shared_return(flow, row);
	}
}

// clang leaves out a jump to the next instruction, as that of `for (Lock lock; ...) break;` is to
// the destructor. What is left on its line is the end of the loop.
static void doubt_jump_to_cleanup(struct source_flow *flow, uint32_t row)
{
	uint32_t test = dominator_of(flow, row);
	bool follows_step = test + 2 == row && row_is(flow, row - 1, STATEMENT_LOOP);
	if (!row_is(flow, test, STATEMENT_LOOP) || (test + 1 != row && !follows_step))
		return;
	uint32_t head = follows_step ? dominator_of(flow, test) : test;
	bool continues = row_degree(flow, FORWARD, row) && row_successors(flow, row)[0] == row - 1;
	if (!continues && (evidence_of(flow, head)->facts & SPOT_CALLS))
		disown_code(flow, row);
}

void flow_correct_stray_code(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_is(flow, row, STATEMENT_SUSPENDS))
			doubt_suspension(flow, row);
	if (flow->is_optimised)
		return;
	drop_stray_hits(flow);
	correct_jumps_of_gcc(flow);
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_is(flow, row, STATEMENT_LEAVES) && !evidence_of(flow, row)->from_gcc)
			doubt_jump_to_cleanup(flow, row);
}
