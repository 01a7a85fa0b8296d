#include "query/analysis/outline/long_statements.h"

#include "db/base/search.h"

enum { MOST_STEPS_COMPARED = 256 };

// The lines of the statement that has `line` to itself; a count of 0 if there is none.
static struct span lines_around(const struct statement *rows, uint32_t count, uint32_t line)
{
	uint32_t next = rows_below(rows, count, sizeof *rows, line + 1ULL);
	if (!next || next == count || rows[next - 1].column ||
	    (rows[next - 1].flags & (STATEMENT_OUTSIDE | STATEMENT_ENTRY)))
		return (struct span){ 0 };
	return (struct span){ rows[next - 1].line, rows[next].line - rows[next - 1].line };
}

// `first` and `end` are the steps of one statement.
static void add_statement(struct long_statements *statements, const struct step *first,
                          const struct step *end, struct span lines)
{
	const struct outline_map *map = statements->steps->map;
	for (const struct step *step = first; step < end; step++) {
		unsigned namesakes = 0;
		for (const struct step *other = first; other < end; other++)
			namesakes += other->name == step->name && (other->flags & MENTION_CALL);
		// A constructor is also called where it is not named.
		if ((step->flags & (MENTION_CALL | STEP_IN_MACRO)) == MENTION_CALL && step->name &&
		    namesakes == 1 && !name_is_kind(map, step->name, DEFINITION_CLASS))
			VEC_PUSH(&statements->calls,
			         (struct spread_call){ step->name, step->line, lines.first,
			                               lines.first + lines.count - 1 });
	}
}

static void add_definition(struct long_statements *statements, uint32_t definition)
{
	const struct outline_map *map = statements->steps->map;
	const struct source_facts *source =
	        index_source(map->index, map->definitions[definition].source);
	if (source->language != LANGUAGE_C)
		return;
	const struct statement *rows = index_statement_span(map->index, source->statements);
	struct steps steps = steps_expand(statements->steps, definition);
	for (const struct step *step = steps.items, *end; step < steps.items + steps.count;
	     step = end) {
		struct span lines = lines_around(rows, source->statements.count, step->line);
		for (end = step + 1;
		     end < steps.items + steps.count && end->line - lines.first < lines.count;)
			end++;
		if (lines.count > 1 && end - step <= MOST_STEPS_COMPARED)
			add_statement(statements, step, end, lines);
	}
}

struct span long_statements_find(struct long_statements *statements, uint32_t definition)
{
	struct span *known = &statements->of_definition[definition];
	if (!known->first) {
		known->first = (uint32_t)statements->calls.count;
		add_definition(statements, definition);
		known->count = (uint32_t)statements->calls.count - known->first;
	}
	return *known;
}

void long_statements_init(struct long_statements *statements, struct step_cache *steps)
{
	*statements =
	        (struct long_statements){ steps, xcalloc(index_definition_count(steps->map->index),
		                                         sizeof(struct span)) };
	VEC_PUSH(&statements->calls, (struct spread_call){ 0 });
}

void long_statements_free(struct long_statements *statements)
{
	free(statements->of_definition);
	vec_free(&statements->calls);
}
