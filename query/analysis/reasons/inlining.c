// inlined-away, partly-inlined, split and discarded.
#include "db/names/go_name.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/reasons/remedies.h"

struct judged_copy {
	uint32_t copy;
	enum status status;
};

typedef VEC(struct judged_copy) copy_list;

// Those that ran come first, as they are what the reader is after. Returns how many there are.
static uint32_t judge_copies(const struct draft *draft, copy_list *copies,
                             uint32_t counts[STATUS_COUNT])
{
	struct span span = draft->function->copies;
	const uint32_t *rows = index_function_copy_span(draft->index, span);
	SCOPED(free_pointer) uint8_t *statuses = xmalloc(span.count);
	uint32_t count = 0;
	for (uint32_t i = 0; i < span.count; i++) {
		statuses[i] = STATUS_COUNT;
		if (copy_rejoins_split(draft->index, rows[i]))
			continue;
		statuses[i] = verdict_of_copy(draft->explainer->verdicts, rows[i]).status;
		counts[statuses[i]]++;
		count++;
	}
	size_t wanted = draft->with_evidence ? MOST_LISTED : MOST_SPOKEN;
	for (enum status status = 0; status < STATUS_COUNT; status++)
		for (uint32_t i = 0; counts[status] && i < span.count && copies->count < wanted;
		     i++)
			if (statuses[i] == status)
				VEC_PUSH(copies, (struct judged_copy){ rows[i], status });
	return count;
}

static const char *fate_of_copy(enum status status, enum status host_status)
{
	if (status == STATUS_RAN)
		return " (this call ran)";
	if (status == STATUS_MAYBE_RAN)
		return " (this call may have run)";
	if (status == STATUS_NEVER_RAN && host_status == STATUS_RAN)
		return " (its code there never ran)";
	return "";
}

static void add_site(struct draft *draft, struct fact *sites, const struct judged_copy *judged,
                     size_t number, size_t count)
{
	const struct index *index = draft->index;
	uint32_t host = index_copy(index, judged->copy)->body,
	         host_function = index_body(index, host)->function;
	uint32_t caller = index_copy_caller(index, judged->copy);
	const struct call_site *site = index_call_site(index, judged->copy);
	enum status host_status = verdict_of_body(draft->explainer->verdicts, host).status;
	if (say_next(draft, number, count)) {
		say_function(draft, host_function);
		if (caller != host_function) {
			say(draft, " through ");
			say_function(draft, caller);
		}
		say_place(draft, site->file, site->line);
		say(draft, "%s", fate_of_copy(judged->status, host_status));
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
	if (explainer->probed && !explainer->traced && !explainer->sampled)
		return;
	static const char *const keep_apart[COMPILER_COUNT] = {
		[COMPILER_CLANG] = "__attribute__((noinline)) gives it a frame.",
		[COMPILER_GCC] = "__attribute__((noinline)) gives it a frame.",
		[COMPILER_RUSTC] = "#[inline(never)] gives it a frame.",
		[COMPILER_GO] = "//go:noinline gives it a frame.",
	};
	say_restore(draft);
	say_for_compiler(draft, keep_apart);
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
	bool by_linker = (flags & FUNCTION_CODE_DROPPED) ||
	                 ((flags & FUNCTION_FROM_SOURCE) &&
	                  name_is_go(index_string(draft->index, draft->function->symbol)));
	say(draft,
	    by_linker
	            ? "It has no code, so it has no frame: the linker dropped it, as no call to it was left."
	            : "It has no code, so it has no frame: the compiler wrote none, as no call to it was left.");
	fact_add_text(draft, draft->evidence, "by", by_linker ? "linker" : "compiler");
	reason_close(draft, "discarded");
}

void explain_inlining(struct draft *draft)
{
	if (!draft->function->copies.count && !draft->function->bodies.count)
		explain_lack_of_code(draft);
	SCOPED(vec_free) copy_list copies = { 0 };
	uint32_t counts[STATUS_COUNT] = { 0 }, count = judge_copies(draft, &copies, counts);
	if (!count)
		return;

	bool has_body = draft->function->bodies.count != 0;
	reason_open(draft);
	say(draft, has_body ? "Some calls to it were inlined, and leave no frame: into "
	                    : "It has no body, so it has no frame: it was inlined into ");
	fact_add(draft, draft->evidence, "copies", FACT_COUNT, count);
	fact_add(draft, draft->evidence, "copies_ran", FACT_COUNT, counts[STATUS_RAN]);
	struct fact *sites = fact_add(draft, draft->evidence, "sites", FACT_LIST, 0);
	for (size_t i = 0; i < copies.count; i++)
		add_site(draft, sites, &copies.items[i], i, count);
	say_rest(draft, count);
	say(draft, ".");
	if (count > MOST_SPOKEN && draft->explainer->subject->runs.count)
		say(draft, " Of its %u copies, %u ran and %u may have.", count, counts[STATUS_RAN],
		    counts[STATUS_MAYBE_RAN]);
	say_remedy(draft, counts);
	reason_close(draft, has_body ? "partly-inlined" : "inlined-away");
}

void explain_split(struct draft *draft)
{
	for (uint32_t i = 0; i < draft->function->bodies.count; i++) {
		const struct body *body = index_body(draft->index, draft_body(draft, i));
		if (!body_is_split_part(draft->index, draft_body(draft, i)))
			continue;
		const char *symbol = index_string(draft->index, body->symbol);
		reason_open(draft);
		say(draft,
		    "gcc split it for partial inlining: its first test can be inlined into callers, and the rest is %s. A call that returns early may leave no frame, and a trace that shows it under itself shows its two parts. -fno-partial-inlining keeps it whole.",
		    symbol);
		fact_add_text(draft, draft->evidence, "part", symbol);
		fact_add(draft, draft->evidence, "address", FACT_ADDRESS, body->address);
		reason_close(draft, "split");
		return;
	}
}
