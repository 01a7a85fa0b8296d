// A function that no selected index has, and that a profile names: in the kernel, in a system
// library, from a JIT, or in perf's text.
#include "query/analysis/reasons/draft.h"

#include "db/names/symbol_name.h"
#include "query/analysis/profile/profile_totals.h"

static void add_callers(struct draft *draft, const struct profile *profile, uint32_t function)
{
	SCOPED(vec_free) caller_list callers = { 0 };
	profile_callers(profile, function, &callers);
	struct fact *list = fact_add(draft, draft->evidence, "callers", FACT_LIST, 0);
	if (!callers.count)
		return;
	say(draft, " The frame above it is ");
	for (size_t i = 0; i < callers.count; i++) {
		const char *name = profile->functions.items[callers.items[i].function].name;
		if (say_next(draft, i, callers.count))
			name_add_brief(&draft->sentence, name);
		struct fact *item = fact_add_item(draft, list);
		fact_add_text(draft, item, "name", name);
		fact_add(draft, item, "calls", profile->measure.traced ? FACT_COUNT : FACT_NULL,
		         callers.items[i].count);
		fact_add(draft, item, "samples", profile->measure.traced ? FACT_NULL : FACT_COUNT,
		         callers.items[i].count);
		fact_add_text(draft, item, "called_by", NULL);
	}
	say_rest(draft, callers.count);
	say(draft, ".");
}

void reasons_explain_profiled(const struct profile *profile, uint32_t function,
                              const struct function_totals *totals, struct reasons *reasons)
{
	struct draft draft = { .with_evidence = true, .reasons = reasons };
	const char *object = profile->functions.items[function].object;
	bool traced = profile->measure.traced;
	reason_open(&draft);
	say(&draft, "It ran%s%s.", object ? ", in " : "", object ? object : "");
	say_counts(&draft, traced ? totals->calls : 0, totals->total_samples, totals->self_samples);
	fact_add(&draft, draft.evidence, "calls", traced ? FACT_COUNT : FACT_NULL, totals->calls);
	enum fact_kind sampled = traced ? FACT_NULL : FACT_COUNT;
	fact_add(&draft, draft.evidence, "samples", sampled, totals->total_samples);
	fact_add(&draft, draft.evidence, "self_samples", sampled, totals->self_samples);
	fact_add_text(&draft, draft.evidence, "event", traced ? NULL : profile->measure.name);
	add_callers(&draft, profile, function);
	say(&draft, " No selected binary has its code.");
	reason_close(&draft, "seen");
	text_free(&draft.sentence);
}
