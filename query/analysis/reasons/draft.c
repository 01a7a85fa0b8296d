#include "query/analysis/reasons/draft.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "db/names/symbol_name.h"

#include <inttypes.h>

void reason_open(struct draft *draft)
{
	text_truncate(&draft->sentence, 0);
	draft->evidence = NULL;
	if (draft->with_evidence) {
		draft->evidence = arena_alloc(&draft->reasons->arena, 1, sizeof *draft->evidence);
		draft->evidence->kind = FACT_GROUP;
	}
}

void reason_close(struct draft *draft, const char *code)
{
	const char *text = arena_string(&draft->reasons->arena, text_string(&draft->sentence));
	VEC_PUSH(&draft->reasons->list, (struct reason){ code, text, draft->evidence });
}

void say(struct draft *draft, const char *format, ...)
{
	if (!strchr(format, '%')) {
		text_add(&draft->sentence, format);
		return;
	}
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *words = xvformat(format, arguments);
	va_end(arguments);
	text_add(&draft->sentence, words);
}

bool say_next(struct draft *draft, size_t number, size_t count)
{
	if (number && number < MOST_SPOKEN)
		text_add(&draft->sentence, number + 1 == count ? " and " : ", ");
	return number < MOST_SPOKEN;
}

void say_rest(struct draft *draft, size_t count)
{
	if (count > MOST_SPOKEN)
		say(draft, " and %zu more", count - MOST_SPOKEN);
}

const char *explainer_short_name(const struct explainer *explainer, uint32_t function)
{
	const struct index *index = explainer->subject->index;
	(void)index_function(index, function); // checks the row
	struct short_names *names = explainer->short_names;
	struct short_name *name = names->of_function[function];
	if (!name) {
		SCOPED(text_free) struct text full = { 0 };
		SCOPED(text_free) struct text brief = { 0 };
		index_add_function_name(index, function, &full);
		name_add_brief(&brief, text_string(&full));
		name = xmalloc(sizeof *name + brief.length + 1);
		memcpy(name->text, text_string(&brief), brief.length + 1);
		name->earlier = atomic_exchange(&names->last, name);
		names->of_function[function] = name;
	}
	return name->text;
}

void say_function(struct draft *draft, uint32_t function)
{
	text_add(&draft->sentence, explainer_short_name(draft->explainer, function));
}

void say_place(struct draft *draft, uint32_t file, uint32_t line)
{
	if (!file || !line)
		return;
	text_add(&draft->sentence, " at ");
	text_add(&draft->sentence, path_name(index_file_path(draft->index, file)));
	text_add_char(&draft->sentence, ':');
	text_add_decimal(&draft->sentence, line);
}

void say_counts(struct draft *draft, uint64_t calls, uint64_t samples, uint64_t self_samples)
{
	if (calls)
		say(draft, " XRay logged %" PRIu64 " call%s.", calls, plural(calls));
	if (samples)
		say(draft,
		    " It is on the stack in %" PRIu64 " sample%s, %" PRIu64
		    " of them in its own code.",
		    samples, plural(samples), self_samples);
}

struct fact *fact_add(struct draft *draft, struct fact *parent, const char *key,
                      enum fact_kind kind, uint64_t number)
{
	if (!parent)
		return NULL;
	struct fact *fact = arena_alloc(&draft->reasons->arena, 1, sizeof *fact);
	*fact = (struct fact){ .key = key, .kind = kind, .number = number };
	*(parent->last ? &parent->last->next : &parent->first) = fact;
	parent->last = fact;
	parent->number++;
	return fact;
}

struct fact *fact_add_item(struct draft *draft, struct fact *list)
{
	return list && list->number < MOST_LISTED ? fact_add(draft, list, NULL, FACT_GROUP, 0)
	                                          : NULL;
}

void fact_add_text(struct draft *draft, struct fact *parent, const char *key, const char *text)
{
	struct fact *fact = fact_add(draft, parent, key, text ? FACT_TEXT : FACT_NULL, 0);
	if (fact && text)
		fact->text = arena_string(&draft->reasons->arena, text);
}

void fact_add_function(struct draft *draft, struct fact *parent, const char *key, uint32_t function)
{
	if (!parent)
		return;
	SCOPED(text_free) struct text name = { 0 };
	index_add_function_name(draft->index, function, &name);
	fact_add_text(draft, parent, key, text_string(&name));
}

void fact_add_place(struct draft *draft, struct fact *parent, uint32_t file, uint32_t line)
{
	if (!parent)
		return;
	SCOPED(text_free) struct text mapped = { 0 };
	fact_add_text(draft, parent, "file",
	              filter_map_path(draft->explainer->filter, index_file_path(draft->index, file),
	                              &mapped));
	fact_add(draft, parent, "line", line ? FACT_COUNT : FACT_NULL, line);
}

uint32_t draft_body(const struct draft *draft, uint32_t nth)
{
	return *index_function_body(draft->index, draft->function->bodies.first + nth);
}

struct call_site call_place(const struct index *index, uint32_t call)
{
	const struct line *line = index_line_at(index, index_facts(index)->code_base +
	                                                       index_call(index, call)->offset);
	return line ? (struct call_site){ line->file, line->line, line->column }
	            : (struct call_site){ 0 };
}
