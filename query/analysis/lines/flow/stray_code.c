#include "query/analysis/lines/flow/stray_code.h"

enum { MOST_STEPS_BACK = 16 };

// clang sets a coroutine up under the line of a `co_return`, so only its call tells. gcc gives the
// first one that returns nothing the calls of all the others.
static void doubt_coroutine_return(struct source_flow *flow, uint32_t row)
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
		*own = (struct row_evidence){ 0 };
		flow->facts.items[row] |= ROW_UNTOLD | ROW_STRAY;
	}
}

// A function's cleanups share their last call, and rustc stores
// constants for the debugger on entry. Such a hit does not count against the silence of what leads
// to it.
static void drop_stray_hits(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		struct row_evidence *own = &flow->evidence.items[row];
		uint32_t above = dominator_of(flow, row);
		bool follows_silence = above < row && row_has(flow, above, ROW_UNREACHED);
		bool only_aborted = (own->facts & (SPOT_CALLS | SPOT_CALL_RAN | SPOT_ABORT_RAN)) ==
		                    (SPOT_CALLS | SPOT_ABORT_RAN);
		if (own->code_hit < HIT_PROVED && !row_is(flow, row, STATEMENT_ENTRY) &&
		    (follows_silence || only_aborted)) {
			own->code_hit = HIT_NONE;
			flow->facts.items[row] |= ROW_STRAY;
		}
		if (!own->code_hit && !row_has(flow, row, ROW_UNWATCHED) &&
		    (follows_silence || (own->facts & SPOT_CALLS)))
			flow->facts.items[row] |= ROW_UNREACHED;
	}
}

// A statement that ran, and has no way on but to the row, past braces and a join. Else NONE.
static uint32_t sure_source_of(const struct source_flow *flow, uint32_t row, bool has_joined,
                               unsigned *steps)
{
	has_joined |= row_degree(flow, BACKWARD, row) > 1;
	EACH_NEIGHBOUR (previous, flow, BACKWARD, row) {
		const struct row_evidence *evidence = evidence_of(flow, *previous);
		if (*previous >= row || row_degree(flow, FORWARD, *previous) != 1 ||
		    row_exits(flow, *previous) || ++*steps > MOST_STEPS_BACK)
			continue;
		if (has_joined && evidence->code_hit && !(evidence->facts & SPOT_ABORT_RAN))
			return *previous;
		uint32_t source = row_is(flow, *previous, STATEMENT_NO_PROOF)
		                          ? sure_source_of(flow, *previous, has_joined, steps)
		                          : NONE;
		if (source != NONE)
			return source;
	}
	return NONE;
}

// gcc sends a jump to a `break` straight on to where that leads.
static void follow_skipped_jump(struct source_flow *flow, uint32_t row)
{
	uint32_t source = sure_source_of(flow, row, false, &(unsigned){ 0 });
	if (source != NONE && (evidence_of(flow, source)->facts & SPOT_ANY_CALL))
		flow->facts.items[row] |= ROW_UNTOLD;
	else if (source != NONE)
		evidence_of(flow, row)->code_hit = HIT_PROVED;
}

// g++ keeps one of two statements that return the object which the caller made room for.
static void doubt_shared_return(struct source_flow *flow, uint32_t row)
{
	uint32_t test = dominator_of(flow, row);
	EACH_NEIGHBOUR (arm, flow, FORWARD, test)
		if (*arm < row && row_exits(flow, *arm) &&
		    !row_is(flow, *arm, STATEMENT_NO_PROOF) &&
		    !(evidence_of(flow, *arm)->facts & SPOT_HAS_CODE)) {
			*evidence_of(flow, row) = (struct row_evidence){ 0 };
			flow->facts.items[row] |= ROW_UNTOLD | ROW_STRAY;
		}
}

static void correct_jumps_of_gcc(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		const struct row_evidence *own = evidence_of(flow, row);
		if (!own->from_gcc || (own->facts & (SPOT_ANY_CALL | SPOT_FIRM)))
			continue;
		if (!own->code_hit && row_is(flow, row, STATEMENT_IDLE))
			follow_skipped_jump(flow, row);
		else if (own->code_hit && row_exits(flow, row))
			doubt_shared_return(flow, row);
	}
}

void flow_correct_stray_code(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_is(flow, row, STATEMENT_CO_RETURN))
			doubt_coroutine_return(flow, row);
	if (flow->is_optimised)
		return;
	drop_stray_hits(flow);
	correct_jumps_of_gcc(flow);
}
