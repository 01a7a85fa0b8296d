#include "query/analysis/outline/openings.h"

#include "db/base/search.h"

static struct opening find_opening(const struct index *index, const struct function *function)
{
	if (function->file >= index_source_count(index))
		return (struct opening){ 0 };
	struct span span = index_source(index, function->file)->statements;
	const struct statement *rows = index_statement_span(index, span);
	uint32_t at = rows_below(rows, span.count, sizeof *rows, function->line + 1ULL);
	while (at && rows[at - 1].line == function->line && !(rows[at - 1].flags & STATEMENT_ENTRY))
		at--;
	if (!at || !(rows[at - 1].flags & STATEMENT_ENTRY))
		return (struct opening){ 0 };
	at--;
	while (at + 1 < span.count && rows[at].successors == 1 && rows[at + 1].dominator == -1 &&
	       !(rows[at].flags & STATEMENT_EXITS) &&
	       !(rows[at + 1].flags & (STATEMENT_LOOP | STATEMENT_ENTRY | STATEMENT_OUTSIDE)))
		at++;
	if (at + 1 == span.count)
		return (struct opening){ 0 };
	const struct statement *next = &rows[at + 1];
	bool is_whole = next->line > rows[at].line || (next->flags & STATEMENT_OUTSIDE);
	return (struct opening){ rows[at].line, is_whole ? 0 : GREATER(next->column, 1),
		                 rows[at].successors > 2 || (rows[at].flags & STATEMENT_COMPOUND) };
}

static bool is_of_macro(const struct step *step)
{
	return step->flags & (STEP_IN_MACRO | MENTION_MACRO);
}

// A macro can hide a way out.
static void end_at_macro_jump(struct steps steps, struct opening *opening)
{
	for (uint32_t at = 0; at < steps.count && steps.items[at].line <= opening->last_line; at++)
		if (is_of_macro(&steps.items[at]) &&
		    (steps.items[at].flags & (MENTION_JUMP | MENTION_LABEL)))
			*opening = (struct opening){ steps.items[at].macro_line - 1, 0,
				                     opening->tests_much };
}

// And it can hide a test around what is on its own lines. That of an assertion is often decided on
// some of the ways to a call.
static bool macro_may_guard(struct steps steps, uint32_t line)
{
	for (uint32_t at = 0; at < steps.count && steps.items[at].macro_line <= line; at++)
		if (steps.items[at].line >= line && is_of_macro(&steps.items[at]) &&
		    (steps.items[at].depth || (steps.items[at].flags & MENTION_MACRO)))
			return true;
	return false;
}

struct opening opening_of(const struct index *index, uint32_t function, struct steps steps)
{
	struct opening opening = find_opening(index, index_function(index, function));
	end_at_macro_jump(steps, &opening);
	return opening;
}

bool opening_holds(struct opening opening, struct steps steps, uint32_t line, uint32_t column)
{
	bool is_inside = line < opening.last_line ||
	                 (line == opening.last_line &&
	                  (!opening.end_column || (column && column < opening.end_column)));
	return is_inside && !macro_may_guard(steps, line);
}
