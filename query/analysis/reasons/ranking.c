// Puts a function's reasons in order of how well they answer "why is its frame missing?".
#include "query/analysis/reasons/draft.h"

enum rank {
	RANK_LEADS,
	RANK_NO_CODE,
	RANK_RUNS,
	RANK_SHOWN,
	RANK_NAME,
	RANK_SOMETIMES,
	RANK_ASIDE
};

static bool is(const struct reason *reason, const char *code)
{
	return !strcmp(reason->code, code);
}

static enum rank rank_of(const struct draft *draft, const struct reason *reason)
{
	const struct explainer *explainer = draft->explainer;
	bool silent = draft->verdict.status == STATUS_NEVER_RAN;
	bool has_runs = explainer->subject->runs.count;
	if (is(reason, "inlined-away") || is(reason, "discarded"))
		return RANK_NO_CODE;
	if (is(reason, "not-called"))
		return silent ? RANK_LEADS : RANK_NAME;
	if (is(reason, "broken-stacks") || is(reason, "vanished") || is(reason, "no-source"))
		return RANK_LEADS;
	if (silent) // what would hide its frame did not come into play
		return RANK_ASIDE;
	if (is(reason, "no-sled"))
		return explainer->traced                             ? RANK_RUNS
		       : !has_runs && index_sled_count(draft->index) ? RANK_NAME
		                                                     : RANK_ASIDE;
	if (is(reason, "filtered") || is(reason, "outside-log"))
		return RANK_RUNS;
	if (is(reason, "untraced-object"))
		return explainer->selection->runs.count ? RANK_RUNS : RANK_SOMETIMES;
	if (is(reason, "folded"))
		return RANK_NAME;
	if (is(reason, "tail-call") || is(reason, "partly-inlined") || is(reason, "split") ||
	    is(reason, "frameless-callee") || is(reason, "not-sampled"))
		return RANK_SOMETIMES;
	if (is(reason, "no-debug-info"))
		return draft->verdict.doubt == DOUBT_COPIES_UNKNOWN ? RANK_LEADS : RANK_ASIDE;
	return RANK_SHOWN;
}

// What the runs show of it is always said, and so is that it has no code. Of the other reasons the
// first is the cause, unless that lack of code already is.
void rank_reasons(struct draft *draft, size_t first)
{
	SCOPED(vec_free) VEC(struct reason) given = { 0 };
	VEC_APPEND(&given, draft->reasons->list.items + first, draft->reasons->list.count - first);
	draft->reasons->list.count = first;
	bool has_cause = false;
	for (enum rank rank = 0; rank <= RANK_ASIDE; rank++) {
		VEC_EACH (reason, &given) {
			if (rank_of(draft, reason) != rank)
				continue;
			bool is_first = draft->reasons->list.count == first;
			reason->minor = !is_first && rank != RANK_SHOWN && rank != RANK_NO_CODE &&
			                (has_cause || rank == RANK_ASIDE);
			has_cause |= rank != RANK_SHOWN;
			VEC_PUSH(&draft->reasons->list, *reason);
		}
	}
}
