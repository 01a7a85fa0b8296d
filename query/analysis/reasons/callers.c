// not-called: walks up the static call graph to the nearest code that did run.
#include "query/analysis/reasons/draft.h"

// Enough to cross any real layer of uncalled helpers, and cheap for a report of all functions.
enum { MOST_VISITED = 20000, MOST_VISITED_BRIEFLY = 64 };

// A place from which the function, or silent code that leads to it, could have been reached.
struct approach {
	uint32_t body;    // that holds the place
	uint32_t call;    // in `calls`; or NONE, and then
	uint32_t copy;    // the function's own inlined copy
	uint32_t through; // the silent body that the call enters; NONE if it enters the function
};

struct search {
	struct draft *draft;
	VEC(struct approach) queue;
	VEC(struct approach) nearest;
	struct map visited;
	unsigned flags; // enum code_flag, of every silent body met
	bool exported;
};

static void add_callers(struct search *search, uint32_t body, uint32_t through)
{
	const struct index *index = search->draft->index;
	if (map_get(&search->visited, body) != NONE)
		return;
	map_put(&search->visited, body, 0);
	const struct body_code *code = index_body_code(index, body);
	search->flags |= code->flags;
	search->exported |= (index_body(index, body)->flags & BODY_EXPORTED) != 0;
	for (uint32_t i = 0; i < code->callers.count; i++) {
		uint32_t call = *index_caller(index, code->callers.first + i);
		uint32_t caller = index_body(index, index_call(index, call)->caller)->owner;
		if (index_body(index, caller)->function != search->draft->row)
			VEC_PUSH(&search->queue, (struct approach){ caller, call, NONE, through });
	}
}

static void search_upwards(struct search *search)
{
	const struct draft *draft = search->draft;
	size_t most = draft->with_evidence ? MOST_VISITED : MOST_VISITED_BRIEFLY, next = 0;
	// Level by level, so that all that are found are equally near.
	while (next < search->queue.count && !search->nearest.count && next < most) {
		size_t level_end = LESSER(search->queue.count, most);
		for (size_t i = next; i < level_end; i++)
			if (verdict_of_body(draft->explainer->verdicts, search->queue.items[i].body)
			            .status <= STATUS_MAYBE_RAN)
				VEC_PUSH(&search->nearest, search->queue.items[i]);
		for (; next < level_end && !search->nearest.count; next++)
			add_callers(search, search->queue.items[next].body,
			            search->queue.items[next].body);
	}
	if (next < search->queue.count)
		search->flags |= CODE_UNLISTED_CALLERS;
}

static void add_approach(struct draft *draft, struct fact *list, const struct approach *approach,
                         size_t number, size_t count)
{
	const struct index *index = draft->index;
	struct call_site place = approach->call != NONE ? call_place(index, approach->call)
	                                                : *index_call_site(index, approach->copy);
	uint32_t caller = index_body(index, approach->body)->function;
	if (say_next(draft, number, count)) {
		say_function(draft, caller);
		say_place(draft, place.file, place.line);
		if (approach->through != NONE) {
			say(draft, " by way of ");
			say_function(draft, index_body(index, approach->through)->function);
		}
	}
	struct fact *item = fact_add_item(draft, list);
	fact_add_function(draft, item, "name", caller);
	fact_add_place(draft, item, place.file, place.line);
	if (approach->through != NONE)
		fact_add_function(draft, item, "through",
		                  index_body(index, approach->through)->function);
	else
		fact_add_text(draft, item, "through", NULL);
}

// The search above stays within one binary; a chain also crosses to others.
static bool add_caller_elsewhere(struct draft *draft, struct fact *list)
{
	if (draft->reach != REACH_CALLED || draft->start->kind != START_RAN || !draft->chain.count)
		return false;
	const struct chain_link *first = draft->chain.items;
	SCOPED(text_free) struct text mapped = { 0 };
	struct fact *item = fact_add_item(draft, list);
	fact_add_text(draft, item, "name", first->name);
	fact_add_text(draft, item, "file",
	              filter_map_path(draft->explainer->filter, first->path, &mapped));
	fact_add(draft, item, "line", first->line ? FACT_COUNT : FACT_NULL, first->line);
	fact_add_text(draft, item, "through", draft->chain.count > 1 ? first[1].name : NULL);
	return true;
}

// Returns whether code that ran calls it after all.
static bool say_unreached(struct draft *draft, const struct search *search, struct fact *list)
{
	if (draft->explainer->reach)
		draft_find_chain(draft);
	if (search->queue.count && !draft->chain.count) {
		say(draft, " It is used in ");
		say_function(draft,
		             index_body(draft->index, search->queue.items[0].body)->function);
		say(draft, ", which was not seen either.");
	}
	if (!draft->explainer->reach)
		return false;
	say(draft, " ");
	say_reach(draft);
	return add_caller_elsewhere(draft, list);
}

// Without a complete run, only the code itself can show that nothing calls a function.
static bool is_surely_uncalled(const struct draft *draft, const struct search *search)
{
	if (draft->verdict.status == STATUS_NEVER_RAN ||
	    draft->verdict.doubt == DOUBT_COPIES_UNKNOWN)
		return true;
	if (search->queue.count || search->exported || !draft->function->bodies.count ||
	    (search->flags & (CODE_ADDRESS_TAKEN | CODE_UNLISTED_CALLERS)) ||
	    !(search->flags & CODE_DECODED))
		return false;
	const struct body *body = index_body(draft->index, draft_body(draft, 0));
	return body->address != index_facts(draft->index)->entry_point &&
	       !(body->flags & (BODY_CONSTRUCTOR | BODY_DESTRUCTOR | BODY_RESOLVER));
}

static void explain(struct draft *draft, struct search *search)
{
	search_upwards(search);
	reason_open(draft);
	say(draft, draft->verdict.status == STATUS_NEVER_RAN
	                   ? "It was watched throughout, and not called."
	                   : "No run saw a call to its body.");
	struct fact *list = fact_add(draft, draft->evidence, "callers", FACT_LIST, 0);
	size_t count = search->nearest.count;
	if (count)
		say(draft, " The nearest code that ran and could lead to it is ");
	for (size_t i = 0; i < count && (list || i < MOST_SPOKEN); i++)
		add_approach(draft, list, &search->nearest.items[i], i, count);
	say_rest(draft, count);
	bool called = count;
	if (count)
		say(draft, ". Give the program input that takes that path.");
	else
		called = say_unreached(draft, search, list);
	fact_add(draft, draft->evidence, "indirect_only", FACT_BOOL,
	         !called && ((search->flags & CODE_ADDRESS_TAKEN) || search->exported));
	reason_close(draft, "not-called");
}

void explain_not_called(struct draft *draft)
{
	if (draft->verdict.status <= STATUS_MAYBE_RAN ||
	    (!draft->function->bodies.count && !draft->function->copies.count))
		return;
	struct search search = { .draft = draft };
	for (uint32_t i = 0; i < draft->function->bodies.count; i++)
		add_callers(&search, draft_body(draft, i), NONE);
	for (uint32_t i = 0; i < draft->function->copies.count; i++) {
		uint32_t copy =
		        *index_function_copy(draft->index, draft->function->copies.first + i);
		VEC_PUSH(&search.queue, (struct approach){ index_copy(draft->index, copy)->body,
		                                           NONE, copy, NONE });
	}
	if (is_surely_uncalled(draft, &search))
		explain(draft, &search);
	vec_free(&search.queue);
	vec_free(&search.nearest);
	map_free(&search.visited);
}
