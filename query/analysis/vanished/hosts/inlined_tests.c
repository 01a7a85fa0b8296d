#include "query/analysis/vanished/hosts/inlined_tests.h"

#include "query/analysis/code/statement_rows.h"

static bool definition_has_tests(const struct index *index, const struct definition *definition)
{
	struct span span = index_source(index, definition->source)->statements;
	const struct statement *rows = index_statement_span(index, span);
	for (uint32_t at = rows_below(rows, span.count, sizeof *rows, definition->first_line);
	     at < span.count && rows[at].line <= definition->last_line; at++)
		if (statement_chooses(&rows[at]) || (rows[at].flags & STATEMENT_COMPOUND))
			return true;
	return false;
}

static bool step_inlines_tests(const struct outline_map *map, struct children children,
                               const struct step *step)
{
	struct children near = children_near(children, step);
	for (const struct child *child = near.items; child < near.items + near.count; child++) {
		if (!child_matches(map, child, step))
			continue;
		uint32_t row = child->copy == NONE ? NONE : map->definition_of[child->function];
		return row != NONE && definition_has_tests(map->index, &map->definitions[row]);
	}
	// All that is left of it may have the caller's line.
	ROWS_EACH (link, &map->named, step->name)
		if (map->definitions[link->row].kind == DEFINITION_FUNCTION &&
		    definition_has_tests(map->index, &map->definitions[link->row]))
			return true;
	return false;
}

bool lines_inline_tests(const struct outline_map *map, struct children children, struct steps steps,
                        uint32_t first, uint32_t last)
{
	for (const struct step *step = steps.items;
	     step < steps.items + steps.count && step->macro_line <= last; step++)
		if ((step->flags & MENTION_CALL) && step->line >= first &&
		    step_inlines_tests(map, children, step))
			return true;
	return false;
}
