#include "query/analysis/reasons/draft.h"

void reasons_free(struct reasons *reasons)
{
	vec_free(&reasons->list);
	arena_free(&reasons->arena);
}

void explainer_init(struct explainer *explainer, const struct selection *selection,
                    const struct subject *subject, struct verdicts *verdicts,
                    const struct filter *filter)
{
	*explainer = (struct explainer){
		// Only evidence opens further indexes, and that is for one thread.
		.selection = (struct selection *)selection,
		.subject = subject,
		.index = subject->index,
		.verdicts = verdicts,
		.filter = filter,
		.short_names = xcalloc(1, sizeof(struct short_names) +
		                                  index_function_count(subject->index) *
		                                          sizeof(struct short_name *)),
	};
	VEC_EACH (part, &subject->runs) {
		const struct run_entry *run = &selection->runs.items[part->run];
		explainer->traced |= run_is_traced(run);
		explainer->sampled |= run_is_sampled(run);
		explainer->probed |= run->kind == RUN_PROBE;
	}
}

void explainer_free(struct explainer *explainer)
{
	while (explainer->short_names && explainer->short_names->last) {
		struct short_name *name = explainer->short_names->last;
		explainer->short_names->last = name->earlier;
		free(name);
	}
	free(explainer->short_names);
	*explainer = (struct explainer){ 0 };
}

static struct draft draft_for(const struct explainer *explainer, uint32_t function,
                              bool with_evidence, struct reasons *reasons)
{
	verdicts_prepare_one(explainer->verdicts, function);
	return (struct draft){ .explainer = explainer,
		               .index = explainer->index,
		               .row = function,
		               .function = index_function(explainer->index, function),
		               .verdict = verdict_of(explainer->verdicts, function),
		               .with_evidence = with_evidence,
		               .reasons = reasons };
}

static void draft_free(struct draft *draft)
{
	text_free(&draft->sentence);
	vec_free(&draft->chain);
}

struct error *reasons_explain(const struct explainer *explainer, uint32_t function,
                              bool with_evidence, struct reasons *reasons)
{
	SCOPED(draft_free)
	struct draft draft = draft_for(explainer, function, with_evidence, reasons);
	size_t first = reasons->list.count;
	explain_broken_stacks(&draft);
	TRY(explain_appearance(&draft));
	TRY(explain_tests(&draft));
	explain_split(&draft);
	explain_inlining(&draft);
	explain_folding(&draft);
	explain_missing_sled(&draft);
	explain_not_called(&draft);
	explain_tail_calls(&draft);
	TRY(explain_frameless_callees(&draft));
	explain_blind_runs(&draft);
	explain_thin_debug_info(&draft);
	rank_reasons(&draft, first);
	return NULL;
}

void reasons_explain_reach(const struct explainer *explainer, uint32_t function,
                           struct reasons *reasons)
{
	SCOPED(draft_free) struct draft draft = draft_for(explainer, function, true, reasons);
	draft_find_chain(&draft);
	explain_reach(&draft);
}
