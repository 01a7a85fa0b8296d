// Finds the statement of the source that a place is in.
#pragma once

#include "db/base/search.h"
#include "db/tables/index.h"

// Its row among the source's own. NONE outside functions, or if it takes a column that is not
// known.
static inline uint32_t statement_holding(const struct index *index,
                                         const struct source_facts *source, uint32_t line,
                                         uint32_t column)
{
	const struct statement *rows = index_statement_span(index, source->statements);
	uint32_t row = rows_below(rows, source->statements.count, sizeof *rows, line + 1ULL) - 1;
	while (column && row != NONE && rows[row].line == line && rows[row].column > column)
		row--;
	if (row == NONE || (rows[row].flags & STATEMENT_OUTSIDE) ||
	    (!column && rows[row].line == line && rows[row].column))
		return NONE;
	return row;
}

// The statement that calls the copy, or NONE.
static inline uint32_t statement_of_copy(const struct index *index, uint32_t copy)
{
	const struct call_site *site = index_call_site(index, copy);
	if (site->file >= index_source_count(index))
		return NONE;
	const struct source_facts *source = index_source(index, site->file);
	uint32_t row = statement_holding(index, source, site->line, site->column);
	return row == NONE ? NONE : source->statements.first + row;
}

// True too if its statement is not known.
static inline bool place_may_be_operand(const struct index *index, uint32_t file, uint32_t line,
                                        uint32_t column)
{
	const struct source_facts *source = index_source(index, file);
	uint32_t row = statement_holding(index, source, line, column);
	return row == NONE ||
	       (index_statement(index, source->statements.first + row)->flags & STATEMENT_COMPOUND);
}

static inline bool copy_may_be_operand(const struct index *index, uint32_t copy)
{
	uint32_t row = statement_of_copy(index, copy);
	return row != NONE && (index_statement(index, row)->flags & STATEMENT_COMPOUND);
}

static inline bool statement_chooses(const struct statement *statement)
{
	return statement->successors + ((statement->flags & STATEMENT_EXITS) != 0) > 1;
}

// The last test that every way to that statement passes, or NONE.
static inline uint32_t test_before_copy(const struct index *index, uint32_t copy)
{
	uint32_t row = statement_of_copy(index, copy);
	while (row != NONE && index_statement(index, row)->dominator < 0) {
		row += (uint32_t)index_statement(index, row)->dominator;
		if (statement_chooses(index_statement(index, row)))
			return row;
	}
	return NONE;
}

// Whether that statement is the first under a test, or the first of a loop.
static inline bool copy_opens_branch(const struct index *index, uint32_t copy)
{
	uint32_t row = statement_of_copy(index, copy);
	const struct statement *statement = row == NONE ? NULL : index_statement(index, row);
	if (!statement || statement->dominator >= 0)
		return false;
	const struct statement *above =
	        index_statement(index, row + (uint32_t)statement->dominator);
	bool follows_label = statement->dominator == -1 && (above->flags & STATEMENT_IDLE) &&
	                     above->dominator < 0;
	row += (uint32_t)(statement->dominator + (follows_label ? above->dominator : 0));
	const struct statement *test = index_statement(index, row);
	return statement_chooses(test) &&
	       statement->dominator >= (test->flags & STATEMENT_LOOP ? -2 : -1);
}

// Whether only a closing brace lies between that statement and a place where ways meet.
static inline bool copy_ends_arm(const struct index *index, uint32_t copy)
{
	uint32_t row = statement_of_copy(index, copy);
	if (row == NONE || row + 2 >= index_statement_count(index))
		return false;
	const struct statement *next = index_statement(index, row + 1);
	if (next->dominator == -1 && (next->flags & (STATEMENT_NO_PROOF | STATEMENT_IDLE)))
		next = index_statement(index, row + 2);
	return next->dominator != -1 && !(next->flags & STATEMENT_OUTSIDE);
}
