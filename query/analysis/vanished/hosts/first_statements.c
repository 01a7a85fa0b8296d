#include "query/analysis/vanished/hosts/first_statements.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/code_ranges.h"
#include "query/analysis/code/units.h"
#include "query/analysis/outline/openings.h"
#include "query/analysis/vanished/hosts/inlined_tests.h"
#include "query/analysis/vanished/hosts/joins.h"

// Whether the copy's first test may be only what is left of it. gcc can make a part of it one with
// the caller's test, or swap the two and leave their lines as they were.
static bool may_have_lost_test(const struct index *index, uint32_t copy, bool tests_much)
{
	uint32_t start = copy_is_from_gcc(index, copy) ? copy_start(index, copy) : NONE;
	if (start == NONE || !follows_branch(index, start))
		return false;
	return tests_much || block_continues_test(index, block_before(index, start));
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
		steps = steps_expand(survival->steps, definition);
		opening = opening_of(index, row, steps);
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
			    opening_holds(opening, steps, line->line, line->column) &&
			    (range_has_store(index, code) ||
			     (trusts_branch && range_count_branches(index, code) &&
			      !may_have_lost_test(index, copy, opening.tests_much))))
				return true;
		}
	}
	return false;
}
