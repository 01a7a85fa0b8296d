// The reason broken-stacks: a profile whose stacks miss callers, whatever the function.
#include "query/analysis/reasons/draft.h"

const struct caveat *spoiled_stacks_of(const struct explainer *explainer)
{
	VEC_EACH (part, &explainer->subject->runs)
		VEC_EACH (caveat, &explainer->selection->runs.items[part->run].caveats)
			if (caveat_spoils_stacks(caveat))
				return caveat;
	return NULL;
}

void explain_broken_stacks(struct draft *draft)
{
	const struct caveat *caveat = spoiled_stacks_of(draft->explainer);
	// A report states the caveats once, not beside each function.
	if (!caveat || !draft->with_evidence || draft->verdict.status == STATUS_NEVER_RAN)
		return;
	reason_open(draft);
	say(draft, "%s", caveat->text);
	fact_add_text(draft, draft->evidence, "caveat", caveat->code);
	reason_close(draft, "broken-stacks");
}
