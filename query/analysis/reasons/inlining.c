// inlined-away, partly-inlined and discarded.
#include "query/analysis/reasons/draft.h"

struct judged_copy {
	uint32_t copy;
	enum status status;
};

typedef VEC(struct judged_copy) copy_list;

// Those that ran come first, as they are what the reader is after.
static void judge_copies(const struct draft *draft, copy_list *copies,
                         uint32_t counts[STATUS_COUNT])
{
	struct span span = draft->function->copies;
	const uint32_t *rows = index_function_copy_span(draft->index, span);
	SCOPED(free_pointer) uint8_t *statuses = xmalloc(span.count);
	for (uint32_t i = 0; i < span.count; i++) {
		statuses[i] = verdict_of_copy(draft->explainer->verdicts, rows[i]).status;
		counts[statuses[i]]++;
	}
	size_t wanted = draft->with_evidence ? MOST_LISTED : MOST_SPOKEN;
	for (enum status status = 0; status < STATUS_COUNT; status++)
		for (uint32_t i = 0; counts[status] && i < span.count && copies->count < wanted;
		     i++)
			if (statuses[i] == status)
				VEC_PUSH(copies, (struct judged_copy){ rows[i], status });
}

static void add_site(struct draft *draft, struct fact *sites, const struct judged_copy *judged,
                     size_t number)
{
	const struct index *index = draft->index;
	uint32_t host = index_copy(index, judged->copy)->body,
	         host_function = index_body(index, host)->function;
	uint32_t caller = index_copy_caller(index, judged->copy);
	const struct call_site *site = index_call_site(index, judged->copy);
	enum status host_status = verdict_of_body(draft->explainer->verdicts, host).status;
	if (say_next(draft, number, draft->function->copies.count)) {
		say_function(draft, host_function);
		if (caller != host_function) {
			say(draft, " through ");
			say_function(draft, caller);
		}
		say_place(draft, site->file, site->line);
		if (draft->explainer->subject->runs.count)
			say(draft, " (%s)",
			    judged->status == STATUS_MAYBE_RAN && host_status == STATUS_RAN
			            ? "its host ran"
			            : status_name(judged->status));
	}
	struct fact *item = fact_add_item(draft, sites);
	fact_add_function(draft, item, "host", host_function);
	fact_add_function(draft, item, "caller", caller);
	fact_add_place(draft, item, site->file, site->line);
	fact_add_text(draft, item, "status", status_name(judged->status));
	fact_add_text(draft, item, "host_status", status_name(host_status));
}

static void say_remedy(struct draft *draft, const uint32_t counts[STATUS_COUNT])
{
	const struct explainer *explainer = draft->explainer;
	if (draft->verdict.status == STATUS_NEVER_RAN)
		return;
	if (draft->verdict.status != STATUS_RAN && counts[STATUS_MAYBE_RAN] && !explainer->probed)
		say(draft, " `sledmap record` watches the copies themselves.");
	if (explainer->traced || explainer->sampled || !explainer->probed)
		say(draft, " Mark it noinline to give it a frame, or use `stacks --restore`.");
}

static void explain_lack_of_code(struct draft *draft)
{
	uint32_t flags = draft->function->flags;
	reason_open(draft);
	if (flags & FUNCTION_INLINED) {
		say(draft,
		    "It has no code, so it has no frame: wherever it was inlined, the optimiser or the linker left no instruction of it.");
		fact_add(draft, draft->evidence, "copies", FACT_COUNT, 0);
		fact_add(draft, draft->evidence, "copies_ran", FACT_COUNT, 0);
		fact_add(draft, draft->evidence, "sites", FACT_LIST, 0);
		reason_close(draft, "inlined-away");
		return;
	}
	bool by_linker = flags & FUNCTION_CODE_DROPPED;
	say(draft,
	    by_linker
	            ? "It has no code, so it has no frame: the linker dropped it, as no call to it was left."
	            : "It has no code, so it has no frame: the compiler wrote none, as no call to it was left.");
	fact_add_text(draft, draft->evidence, "by", by_linker ? "linker" : "compiler");
	reason_close(draft, "discarded");
}

void explain_inlining(struct draft *draft)
{
	uint32_t count = draft->function->copies.count, counts[STATUS_COUNT] = { 0 };
	if (!count && !draft->function->bodies.count)
		explain_lack_of_code(draft);
	if (!count)
		return;
	SCOPED(vec_free) copy_list copies = { 0 };
	judge_copies(draft, &copies, counts);

	bool has_body = draft->function->bodies.count != 0;
	reason_open(draft);
	say(draft, has_body ? "Some calls to it were inlined, and leave no frame: into "
	                    : "It has no body, so it has no frame: it was inlined into ");
	fact_add(draft, draft->evidence, "copies", FACT_COUNT, count);
	fact_add(draft, draft->evidence, "copies_ran", FACT_COUNT, counts[STATUS_RAN]);
	struct fact *sites = fact_add(draft, draft->evidence, "sites", FACT_LIST, 0);
	for (size_t i = 0; i < copies.count; i++)
		add_site(draft, sites, &copies.items[i], i);
	say_rest(draft, count);
	say(draft, ".");
	if (count > MOST_SPOKEN && draft->explainer->subject->runs.count)
		say(draft, " Of its %u copies, %u ran and %u may have.", count, counts[STATUS_RAN],
		    counts[STATUS_MAYBE_RAN]);
	say_remedy(draft, counts);
	reason_close(draft, has_body ? "partly-inlined" : "inlined-away");
}
