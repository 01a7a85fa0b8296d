#include "query/analysis/vanished/hosts/openings.h"

#include "db/base/search.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/code_ranges.h"
#include "query/analysis/vanished/hosts/inlined_tests.h"
#include "query/analysis/vanished/hosts/joins.h"

struct opening {
	uint32_t last_line;  // 0 if it is not known
	uint32_t end_column; // on that line; 0 if it has all of the line
	bool tests_much;     // its branch is a switch, or has several conditions
};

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

static bool opening_holds(struct opening opening, const struct line *line)
{
	return line->line < opening.last_line ||
	       (line->line == opening.last_line &&
	        (!opening.end_column || (line->column && line->column < opening.end_column)));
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

// Whether the copy's first test may be only what is left of it. gcc can make a part of it one with
// the caller's test. And where the caller makes several, the way from one may go round it.
static bool may_have_lost_test(const struct index *index, uint32_t copy, bool tests_much)
{
	uint32_t start = index_copy_entry_count(index) ? copy_start(index, copy) : NONE;
	if (start == NONE || !follows_branch(index, start))
		return false;
	uint32_t block = block_before(index, start);
	return tests_much || (block_continues_test(index, block) &&
	                      block_continues_test(index, index_block(index, block)->dominator));
}

bool holds_first_statement(struct survival *survival, uint32_t copy)
{
	const struct index *index = survival->index;
	uint32_t row = index_copy(index, copy)->function,
	         definition = survival->map->definition_of[row];
	const struct function *function = index_function(index, row);
	struct opening opening = { 0 };
	struct steps steps = { 0 };
	if (function_is_straight(survival, row)) {
		opening.last_line = function->line;
	} else if (definition != NONE) {
		opening = find_opening(index, function);
		steps = steps_expand(survival->steps, definition);
		end_at_macro_jump(steps, &opening);
	}
	if (!opening.last_line || opening.last_line < function->line)
		return false;
	struct instance instance = { index_copy(index, copy)->body, copy };
	bool trusts_branch =
	        !steps.count ||
	        !lines_inline_tests(survival->map, instance_children(survival->instances, instance),
	                            steps, 0, opening.last_line);
	struct span ranges = index_copy_ranges(index, copy);
	for (uint32_t i = 0; i < ranges.count; i++) {
		struct code_range range = *index_range(index, ranges.first + i);
		uint32_t end = range.offset + range.size;
		for (uint32_t at = item_lower_bound(&index->item, INDEX_LINES, range.offset);
		     at + 1 < index_line_count(index) && index_line(index, at)->offset < end;
		     at++) {
			const struct line *line = index_line(index, at);
			uint32_t line_end = index_line(index, at + 1)->offset;
			struct code_range code = { line->offset,
				                   LESSER(line_end, end) - line->offset };
			if (line->file == function->file && line->line >= function->line &&
			    opening_holds(opening, line) &&
			    (range_has_store(index, code) ||
			     (trusts_branch && range_count_branches(index, code) &&
			      !may_have_lost_test(index, copy, opening.tests_much))) &&
			    !macro_may_guard(steps, line->line))
				return true;
		}
	}
	return false;
}
