// The chain of references that keeps a function alive, as reach.h found it.
#include "query/analysis/reasons/draft.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"

// A longer chain is spoken without its middle.
enum { SPOKEN_AT_EACH_END = 3 };

static struct chain_link *add_link(struct draft *draft, uint32_t subject, const char *how,
                                   const struct text *name)
{
	VEC_PUSH(&draft->chain,
	         (struct chain_link){ subject, how,
	                              arena_string(&draft->reasons->arena, text_string(name)) });
	return &VEC_LAST(&draft->chain);
}

static const struct index *index_of(const struct draft *draft, uint32_t subject)
{
	return draft->explainer->selection->subjects.items[subject].index;
}

// The two parts of a function that gcc split are one link.
static void add_function_link(struct draft *draft, uint32_t subject, uint32_t function,
                              const char *how, struct call_site place)
{
	const struct index *index = index_of(draft, subject);
	SCOPED(text_free) struct text name = { 0 };
	index_add_function_name(index, function, &name);
	if (draft->chain.count && !strcmp(VEC_LAST(&draft->chain).name, text_string(&name)))
		draft->chain.count--;
	struct chain_link *link = add_link(draft, subject, how, &name);
	link->is_function = true;
	link->path = index_file_path(index, place.file);
	link->line = place.line;
}

// The copies of `body` around the place that `step` leaves it from, outermost first.
static void find_copies(const struct index *index, uint32_t body, const struct arrival *step,
                        vec_u32 *copies)
{
	if (step->kind != REFERENCE_INLINES) {
		index_copies_at(index, body, index_facts(index)->code_base + step->place, copies);
		return;
	}
	SCOPED(vec_free) vec_u32 inner_first = { 0 };
	for (uint32_t copy = step->place; copy != NONE; copy = index_copy_parent(index, copy))
		VEC_PUSH(&inner_first, copy);
	while (inner_first.count)
		VEC_PUSH(copies, inner_first.items[--inner_first.count]);
}

static void add_body_links(struct draft *draft, struct graph_node node, const struct arrival *step)
{
	const struct index *index = index_of(draft, node.subject);
	SCOPED(vec_free) vec_u32 copies = { 0 };
	find_copies(index, node.row, step, &copies);
	uint32_t function = index_body(index, node.row)->function;
	VEC_EACH (copy, &copies) {
		add_function_link(draft, node.subject, function, "inlined",
		                  *index_call_site(index, *copy));
		function = index_copy(index, *copy)->function;
	}
	if (step->kind == REFERENCE_INLINES)
		return;
	const struct line *line = index_line_at(index, index_facts(index)->code_base + step->place);
	add_function_link(draft, node.subject, function,
	                  step->doubt                    ? "unknown"
	                  : step->kind == REFERENCE_CALL ? "call"
	                                                 : "address",
	                  line ? (struct call_site){ line->file, line->line }
	                       : (struct call_site){ 0 });
}

static void add_links(struct draft *draft, const struct arrival *step)
{
	struct graph_node from = graph_node(&draft->explainer->reach->graph, step->from);
	if (step->kind == REFERENCE_BINDS || step->kind == REFERENCE_CODE_OF ||
	    step->kind == REFERENCE_NEEDS)
		return;
	if (from.kind == NODE_BODY) {
		add_body_links(draft, from, step);
		return;
	}
	SCOPED(text_free) struct text name = { 0 };
	data_object_add_name(index_of(draft, from.subject), from.row, &name);
	// A program's copy of a library's table is one link with it.
	const struct chain_link *last = draft->chain.count ? &VEC_LAST(&draft->chain) : NULL;
	if (last && !last->is_function && last->subject != from.subject &&
	    starts_with(last->name, name.data) && strchr(" ", last->name[name.length]))
		draft->chain.count--;
	text_truncate(&name, 0);
	data_object_add_slot(index_of(draft, from.subject), from.row, step->place, &name);
	add_link(draft, from.subject, step->doubt ? "unknown" : "table", &name);
}

static uint32_t own_subject(const struct draft *draft)
{
	return (uint32_t)(draft->explainer->subject - draft->explainer->selection->subjects.items);
}

void draft_find_chain(struct draft *draft)
{
	const struct reach_map *map = draft->explainer->reach;
	draft->reach = reach_of(map, own_subject(draft), draft->row, draft->verdict);
	SCOPED(vec_free) VEC(const struct arrival *) steps = { 0 };
	const struct arrival *step = &map->arrivals[graph_number(&map->graph, NODE_FUNCTION,
	                                                         own_subject(draft), draft->row)];
	for (; step->from != NONE; step = &map->arrivals[step->from]) {
		VEC_PUSH(&steps, step);
		draft->doubtful = step->doubt ? step : draft->doubtful;
	}
	draft->start = step;
	draft->chain.count = 0;
	while (steps.count)
		add_links(draft, steps.items[--steps.count]);
}

void say_link(struct draft *draft, const struct chain_link *link)
{
	if (link->is_function)
		name_add_brief(&draft->sentence, link->name);
	else
		say(draft, "%s", link->name);
	if (link->path && link->line)
		say(draft, " at %s:%u", path_name(link->path), link->line);
	if (link->subject != own_subject(draft))
		say(draft, " in %s",
		    binary_name(draft->explainer->selection->subjects.items[link->subject].entry));
}

static void say_chain(struct draft *draft, const char *claim)
{
	size_t count = draft->chain.count;
	say(draft, count ? "%s: " : "%s.", claim);
	for (size_t i = 0; i < count; i++) {
		if (i < SPOKEN_AT_EACH_END || count - i <= SPOKEN_AT_EACH_END) {
			say_link(draft, &draft->chain.items[i]);
			say(draft, " > ");
		} else if (i == SPOKEN_AT_EACH_END) {
			say(draft, "... > ");
		}
	}
	if (!count)
		return;
	say_function(draft, draft->row);
	say(draft, ".");
}

static const char *doubt_text(const struct draft *draft)
{
	const struct arrival *step =
	        draft->start->doubt || !draft->doubtful ? draft->start : draft->doubtful;
	if (!draft->explainer->reach->graph.parts.items[own_subject(draft)].readable)
		return draft->explainer->subject->stale
		               ? "Its index is too old to say what leads to it; `sledmap index` renews it"
		               : "The references in this binary cannot all be found";
	if (step->from == NONE && step->kind == START_COPIES_UNKNOWN)
		return "It may be used by code that the debug info does not describe";
	if (step->from == NONE && step->kind == START_FOLDED_CALL)
		return "No reachable code refers to it, but a call in the source may have been folded away";
	if (step->from == NONE && step->kind == START_NO_SOURCE)
		return "No reachable code refers to it, but the source that would rule out a folded call was not read";
	if (step->from != NONE && step->kind == REFERENCE_NEEDS)
		return "The source of a function in use refers to it, though no reachable code does";
	switch (step->doubt) {
	case XREF_NEARBY:
		return "An address next to its table may lead to it";
	case XREF_UNDECODED:
		return "Code that was not decoded may lead to it";
	case XREF_UNSEEN:
		return "It may be reached in a way that the index cannot follow";
	default:
		return step->reach == REACH_UNREACHABLE
		               ? "No code leads to it, but a call may have been folded away"
		               : "What leads to its shared code may be meant for another function";
	}
}

void say_reach(struct draft *draft)
{
	switch (draft->reach) {
	case REACH_CALLED:
		say_chain(draft, draft->chain.count ? "Direct calls lead to it"
		                                    : "It is an entry point of its binary");
		break;
	case REACH_POINTER:
		say_chain(draft, "Only a pointer leads to it");
		break;
	case REACH_EXPORTED:
		say_chain(
		        draft,
		        "Only the dynamic symbol table leads to it, so a binary that is not selected may use it");
		break;
	case REACH_UNREACHABLE:
		say(draft,
		    "Nothing reachable in the selected binaries refers to it, so no input can make it run.");
		break;
	default:
		say_chain(draft, doubt_text(draft));
	}
}

void explain_reach(struct draft *draft)
{
	reason_open(draft);
	say_reach(draft);
	struct fact *list = fact_add(draft, draft->evidence, "chain", FACT_LIST, 0);
	SCOPED(text_free) struct text mapped = { 0 };
	VEC_EACH (link, &draft->chain) {
		struct fact *item = fact_add_item(draft, list);
		fact_add_text(draft, item, "kind", link->how);
		fact_add_text(draft, item, "name", link->name);
		fact_add_text(draft, item, "file",
		              filter_map_path(draft->explainer->filter, link->path, &mapped));
		fact_add(draft, item, "line", link->line ? FACT_COUNT : FACT_NULL, link->line);
		fact_add_text(
		        draft, item, "binary",
		        binary_name(
		                draft->explainer->selection->subjects.items[link->subject].entry));
	}
	reason_close(draft, "reach");
}
