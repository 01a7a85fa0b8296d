#include "query/analysis/status/guards.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/code_ranges.h"
#include "query/analysis/code/statement_rows.h"
#include "query/analysis/code/units.h"

// The nearest block that branches on every way to the row, or NULL.
static const struct block *fork_above(const struct index *index, uint32_t row)
{
	enum { MOST_BLOCKS_BETWEEN = 8 };
	for (unsigned count = 0; count < MOST_BLOCKS_BETWEEN; count++) {
		row = index_block(index, row)->dominator;
		if (row == NONE)
			break;
		if (block_branches(index_block(index, row)->flags))
			return index_block(index, row);
	}
	return NULL;
}

// Whether a statement between the test and the copy's call has one of these flags.
static bool has_statement_between(const struct index *index, uint32_t test, uint32_t copy,
                                  uint32_t flags)
{
	for (uint32_t row = test + 1, own = statement_of_copy(index, copy); row < own; row++)
		if (index_statement(index, row)->flags & flags)
			return true;
	return false;
}

// The line that the copy's caller has for the code at `offset`, or 0. Copies that lie near each
// other in the code do so in the table.
static uint32_t line_in_caller(const struct index *index, uint32_t copy, uint32_t offset)
{
	enum { MOST_COPIES_APART = 64 };
	const struct inline_copy *own = index_copy(index, copy);
	const struct function *caller = index_function(index, index_copy_caller(index, copy));
	struct span all = index_body(index, own->body)->copies;
	for (uint32_t row = copy - LESSER(copy - all.first, MOST_COPIES_APART);
	     row < LESSER(all.first + all.count, copy + MOST_COPIES_APART); row++)
		if (index_copy(index, row)->depth == own->depth &&
		    index_copy_holds(index, row, offset))
			return index_call_site(index, row)->line;
	const struct line *line = index_line_at(index, index_facts(index)->code_base + offset);
	return line && line->file == caller->file && line->line >= caller->line ? line->line : 0;
}

// Whether the branch is a test that an inlined function makes for itself. If the guard tests that
// function's result, such a branch need not settle it.
static bool is_test_of_callee(const struct index *index, uint32_t copy, uint32_t branch)
{
	const struct function *caller = index_function(index, index_copy_caller(index, copy));
	const struct line *line = index_line_at(index, index_facts(index)->code_base + branch);
	if (!line || line->file >= index_source_count(index) ||
	    (line->file == caller->file && line->line == line_in_caller(index, copy, branch)))
		return false;
	const struct source_facts *source = index_source(index, line->file);
	uint32_t row = statement_holding(index, source, line->line, line->column);
	return row != NONE &&
	       statement_chooses(index_statement(index, source->statements.first + row));
}

// Whether the block computes some of the test, for which there may then be no branch.
static bool holds_part_of_test(const struct index *index, uint32_t copy, uint32_t row,
                               const struct statement *test)
{
	const struct block *block = index_block(index, row);
	for (uint32_t line = item_lower_bound(&index->item, INDEX_LINES, block->offset);
	     line < index_line_count(index) &&
	     index_line(index, line)->offset - block->offset < block->size;
	     line++)
		if (index_line(index, line)->file == index_call_site(index, copy)->file &&
		    index_line(index, line)->line - test->line < test->active_lines)
			return true;
	return false;
}

bool copy_lacks_guard(const struct index *index, uint32_t copy, uint32_t entry)
{
	uint32_t guard = copy_may_be_operand(index, copy) ? statement_of_copy(index, copy)
	                                                  : test_before_copy(index, copy);
	uint32_t row = guard == NONE ? NONE : block_before(index, entry);
	// A loop that is known to run once needs no test before its body, nor before what follows
	// it unless it can return.
	if (row == NONE || ((index_statement(index, guard)->flags & STATEMENT_LOOP) &&
	                    !has_statement_between(index, guard, copy, STATEMENT_EXITS)))
		return false;
	const struct statement *test = index_statement(index, guard);
	const struct block *fork = fork_above(index, row);
	if (!fork || ((test->flags & STATEMENT_COMPOUND) &&
	              index_call_site(index, copy)->line >= test->line + test->active_lines &&
	              holds_part_of_test(index, copy, row, test)))
		return true;
	uint32_t branch = fork->offset + fork->size - 1, parent = index_copy_parent(index, copy);
	if (parent != NONE && !index_copy_holds(index, parent, branch))
		return true;
	uint32_t line = line_in_caller(index, copy, branch);
	return (line && line < test->line) ||
	       (line == test->line && is_test_of_callee(index, copy, branch));
}

// rustc stores the constant variables of all that it inlined at the start of the host, for
// debuggers.
static bool may_be_constants(const struct index *index, uint32_t copy, uint32_t start)
{
	uint32_t row = block_before(index, start);
	return row != NONE && index_block(index, row)->dominator == NONE &&
	       unit_is_rust(index, index_body(index, index_copy(index, copy)->body)->unit) &&
	       test_before_copy(index, copy) != NONE;
}

bool copy_may_be_guessed(const struct index *index, uint32_t copy, uint32_t start)
{
	if (may_be_constants(index, copy, start))
		return true;
	return copy_may_be_operand(index, copy) &&
	       (!follows_branch(index, start) || copy_lacks_guard(index, copy, start));
}

static bool begins_chain_of_tests(const struct index *index, uint32_t block)
{
	return block != NONE && block + 1 < index_block_count(index) &&
	       index_block(index, block + 1)->dominator == block &&
	       block_continues_test(index, block + 1);
}

bool copy_may_hold_guard(const struct index *index, uint32_t copy, uint32_t entry)
{
	uint32_t guard = test_before_copy(index, copy);
	bool opens_branch = copy_opens_branch(index, copy);
	if (opens_branch && guard != NONE &&
	    (index_statement(index, guard)->flags & STATEMENT_COMPOUND))
		return true;
	if (begins_chain_of_tests(index, block_before(index, entry)))
		return true;
	if (follows_branch(index, entry))
		return block_continues_test(index, block_before(index, entry));
	// A jump in an earlier arm guards the call too.
	return copy_may_be_operand(index, copy) || opens_branch ||
	       (guard != NONE &&
	        has_statement_between(index, guard, copy, STATEMENT_EXITS | STATEMENT_LEAVES));
}
