// The statements of one source file, as an index holds them.
#pragma once

#include "db/tables/index.h"

// A zeroed one has no statements, as when the source was not read.
struct source_graph {
	const struct statement *rows;
	const int32_t *successors;
	uint32_t count, successor_count;
};

// It borrows from the index.
struct source_graph source_graph_of(const struct index *index, uint32_t file);

// The row that holds a place, or NONE outside functions. Column 0 is unknown: it gives the head of
// a function that starts on the line, and else a row only if the line has no other.
uint32_t source_graph_row_at(const struct source_graph *graph, uint32_t line, uint32_t column);

// Whether it chooses between paths, other than as the head of a loop.
static inline bool statement_branches(const struct statement *statement)
{
	return statement->successors + ((statement->flags & STATEMENT_EXITS) != 0) > 1 &&
	       !(statement->flags & STATEMENT_LOOP);
}

// Whether `guard` is the last branch that control must pass on its way to `row`.
bool source_graph_guards(const struct source_graph *graph, uint32_t guard, uint32_t row);
