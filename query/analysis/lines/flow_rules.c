#include "query/analysis/lines/flow_rules.h"

static bool is_undecided(struct verdict verdict)
{
	return verdict.status == STATUS_MAYBE_RAN || verdict.status == STATUS_UNOBSERVED;
}

void flow_add_spot(struct source_flow *flow, uint32_t row, const struct spot *spot)
{
	flow->is_optimised |= spot->is_optimised;
	if (row_is(flow, row, STATEMENT_NO_PROOF | STATEMENT_ECHO))
		return;
	struct row_evidence *evidence = &flow->evidence.items[row];
	evidence->facts |= spot->facts;
	evidence->has_twin |= spot->has_twin;
	evidence->may_be_folded |= spot->may_be_folded;
	flow->facts.items[row] |=
	        (spot->facts & SPOT_CALLS) || row_is(flow, row, STATEMENT_LOOP) ? ROW_WORKS : 0;
	evidence->code_hit = GREATER(evidence->code_hit, spot->code_hit);
	evidence->marker_hit = GREATER(evidence->marker_hit, spot->marker_hit);
	evidence->holders = GREATER(evidence->holders, spot->holders);
	evidence->instances += spot->instances;
	bool is_head = row_is(flow, row, STATEMENT_ENTRY) && (spot->facts & SPOT_NAMES_FUNCTION);
	flow->facts.items[row] |=
	        (is_undecided(spot->verdict) ? ROW_UNWATCHED : 0) |
	        (is_head && spot->unseen.status != STATUS_NEVER_RAN ? ROW_CALLED_UNSEEN : 0);
}

// gcc leaves their lines on instructions that it hoists or merges, so there the markers decide. It
// drops the markers of a branch that it flattens, and writes none in templates.
enum hit row_hit(const struct source_flow *flow, uint32_t row)
{
	const struct row_evidence *evidence = &flow->evidence.items[row];
	uint32_t above = dominator_of(flow, row);
	if (!flow->is_optimised)
		return evidence->code_hit ? HIT_PROVED : HIT_NONE;
	if (row_is(flow, row, STATEMENT_ENTRY))
		return evidence->code_hit;
	if (evidence->facts & SPOT_MARKED)
		return evidence->marker_hit;
	bool lost_marker = (flow->evidence.items[above].facts & SPOT_MARKED) &&
	                   !row_is(flow, above, STATEMENT_ENTRY) && !(evidence->facts & SPOT_CALLS);
	return lost_marker ? LESSER(evidence->code_hit, HIT_MOVABLE) : evidence->code_hit;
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
		evidence->from_gcc = (evidence->facts & SPOT_MARKED) || above->from_gcc;
		if (!(evidence->facts & (SPOT_HAS_CODE | SPOT_MARKED)) || row_hit(flow, row) ||
		    evidence->code_hit == HIT_PROVED || row_has(flow, row, ROW_UNWATCHED))
			continue;
		bool calls = evidence->facts & SPOT_CALLS;
		flow->facts.items[row] |=
		        ROW_QUIET | (calls || !flow->is_optimised ? ROW_BARRIER | ROW_SILENT : 0) |
		        (evidence->holders >= evidence->instances ? ROW_SILENT : 0);
	}
}

static void mark_ran(struct source_flow *flow, uint32_t row)
{
	for (; !row_has(flow, row, ROW_RAN); row = dominator_of(flow, row))
		flow->facts.items[row] = (flow->facts.items[row] | ROW_RAN) &
		                         ~(uint32_t)(ROW_QUIET | ROW_SILENT | ROW_BARRIER);
}

// Whether the source itself has paths meet between the row and the last branch before it.
static bool follows_join(const struct source_flow *flow, uint32_t row)
{
	while (row_degree(flow, BACKWARD, row) == 1 && dominator_of(flow, row) < row &&
	       !row_has(flow, row, ROW_RAN)) {
		row = dominator_of(flow, row);
		if (row_degree(flow, FORWARD, row) + row_is(flow, row, STATEMENT_EXITS) > 1)
			return row_is(flow, row, STATEMENT_LOOP | STATEMENT_COMPOUND);
	}
	return true;
}

// Marks the row as run, unless something that must have run before it stayed silent.
static void believe(struct source_flow *flow, uint32_t row, enum hit hit)
{
	const struct row_evidence *own = &flow->evidence.items[row];
	bool is_weak = hit == HIT_JOINED || (own->from_gcc && !(own->facts & SPOT_MARKED));
	bool disputed = false;
	uint32_t top = row;
	for (uint32_t left = flow->count;
	     left && !row_has(flow, top, ROW_RAN | ROW_DISPUTED) && dominator_of(flow, top) != top;
	     left--) {
		top = dominator_of(flow, top);
		const struct row_evidence *silence = &flow->evidence.items[top];
		bool is_firm = (silence->facts & (SPOT_MARKED | SPOT_CALLS)) &&
		               (silence->facts & SPOT_HAS_CODE) && !silence->code_hit;
		disputed |= row_has(flow, top, ROW_DISPUTED) ||
		            (row_has(flow, top, ROW_SILENT) && (is_weak || is_firm));
	}
	if (!disputed || !flow->is_optimised) {
		mark_ran(flow, row);
		return;
	}
	for (; !row_has(flow, row, ROW_RAN | ROW_DISPUTED); row = dominator_of(flow, row))
		flow->facts.items[row] |= ROW_DISPUTED;
}

static void weigh_hits(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_hit(flow, row) == HIT_PROVED)
			believe(flow, row, HIT_PROVED);
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_hit(flow, row) == HIT_JOINED && follows_join(flow, row))
			believe(flow, row, HIT_JOINED);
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
	EACH_NEIGHBOUR(next, flow, FORWARD, row)
	if (row_has(flow, *next, ROW_LEADS_OUT))
		return true;
	return false;
}

// Control leaves a statement that calls nothing. If silent calls bar every way, then the function
// ran where the debug info has lost its lines.
static bool is_walled_in(const struct source_flow *flow, uint32_t row)
{
	if ((flow->evidence.items[row].facts & SPOT_CALLS) || !row_degree(flow, FORWARD, row))
		return false;
	EACH_NEIGHBOUR(next, flow, FORWARD, row)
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

// Control came to each statement that ran, and went on from it. If every way passes silent code,
// then some of that code ran without a trace. The way out of a loop is tried before its body.
static void find_doubts(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		if (row_has(flow, row, ROW_CALLED_UNSEEN))
			source_flow_spread(flow, row, FORWARD, ROW_DOUBTED, ROW_BARRIER);
		if ((row_exits(flow, row) || row_has(flow, row, ROW_FINISHES)) &&
		    !row_has(flow, row, ROW_BARRIER | ROW_RAN))
			source_flow_spread(flow, row, BACKWARD, ROW_LEADS_OUT,
			                   ROW_BARRIER | ROW_RAN);
	}
	for (int pass = 0; pass < 2; pass++)
		for (uint32_t row = flow->count; row--;)
			if (row_has(flow, row, ROW_RAN) && !row_has(flow, row, ROW_FINISHES) &&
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
		if (row_has(flow, row, ROW_RAN | ROW_DOUBTED | ROW_UNWATCHED))
			source_flow_spread(flow, row, FORWARD, ROW_LIVE, ROW_SILENT);
	}
}

bool row_may_have_run(const struct source_flow *flow, uint32_t row)
{
	return row_has(flow, row, ROW_RAN | ROW_UNWATCHED | ROW_DISPUTED | ROW_TWINNED) ||
	       (row_has(flow, row, ROW_LIVE) && row_has(flow, row, ROW_ESCAPES));
}

// Keeps a long function that stopped early from taking quadratic time.
enum { MOST_STEPS_BACK = 16 };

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
		if (row_exits(flow, at))
			return SEQUEL_OPEN;
		EACH_NEIGHBOUR(next, flow, FORWARD, at)
		if ((*next < start || *next > row) && row_may_have_run(flow, *next))
			return SEQUEL_OPEN;
		sequel = row_is(flow, at, STATEMENT_MAY_STOP) ? SEQUEL_IF_CALLS_RETURN : sequel;
	}
	return sequel;
}

static void follow_sequels(struct source_flow *flow)
{
	for (uint32_t row = 0; row < flow->count; row++) {
		const struct row_evidence *evidence = &flow->evidence.items[row];
		// A call that an instance lost to a merge is no barrier there.
		bool is_lost =
		        row_has(flow, row, ROW_BARRIER) && evidence->holders < evidence->instances;
		if (row_has(flow, row, ROW_RAN) || !(is_lost || row_may_have_run(flow, row)))
			continue;
		enum sequel sequel = sequel_of(flow, row);
		bool calls_returned =
		        row_hit(flow, row) || (row_is(flow, row, STATEMENT_NO_PROOF) &&
		                               row_has(flow, dominator_of(flow, row), ROW_RAN));
		if (sequel && row_has(flow, row, ROW_BARRIER))
			flow->facts.items[row] |= ROW_DISPUTED;
		else if (sequel == SEQUEL_CERTAIN || (sequel && calls_returned))
			mark_ran(flow, row);
	}
}

void flow_conclude(struct source_flow *flow)
{
	find_silence(flow);
	weigh_hits(flow);
	find_paths(flow);
	find_doubts(flow);
	follow_sequels(flow);
	doubt_early_returns(flow);
	for (uint32_t row = 0; row < flow->count; row++)
		if (row_is(flow, row, STATEMENT_ENTRY) && flow->evidence.items[row].has_twin)
			source_flow_spread(flow, row, FORWARD, ROW_TWINNED, 0);
}
