// The statements of one source file, as an index holds them.
#pragma once

#include "query/analysis/code/statement_rows.h"

// The side of a branch that a statement is on.
struct arm {
	uint32_t guard; // the last branch that control must pass on its way here, or NONE
	uint32_t head;  // the guard's first statement on that way
	uint32_t first,
	        end; // the rows that lead from the guard to `head`, and those that only it leads to
	uint32_t entry;     // of its function
	bool in_bare_scope; // one without braces, whose head may declare an object
};

static inline bool arm_holds(const struct arm *arm, uint32_t row)
{
	return row >= arm->first && row < arm->end;
}

// Whether control came to a statement. It is sure if only a call that never returned could have
// kept it away.
enum passage { PASSAGE_OPEN, PASSAGE_NEVER, PASSAGE_SURE };

// A zeroed one has no statements, as when the source was not read.
struct source_graph {
	const struct statement *rows;
	const int32_t *successors;
	uint32_t count, successor_count;
	struct arm *arms;  // for each row
	uint8_t *passages; // for each row, or NULL: spots_judge() fills what the caller allocates
	bool is_rust;
};

// It borrows from the index.
struct source_graph source_graph_of(const struct index *index, uint32_t file);
void source_graph_release(struct source_graph *graph);

// The row that holds a place, or NONE outside functions. Column 0 is unknown: it gives the head of
// a function that starts on the line, and else a row only if the line has no other.
uint32_t source_graph_row_at(const struct source_graph *graph, uint32_t line, uint32_t column);

// Whether it chooses between paths, other than as the head of a loop.
static inline bool statement_branches(const struct statement *statement)
{
	return statement_chooses(statement) && !(statement->flags & STATEMENT_LOOP);
}

// Whether `guard` is the last branch that control must pass on its way to `row`.
bool source_graph_guards(const struct source_graph *graph, uint32_t guard, uint32_t row);

// Whether the function that holds `row` may be the one that is declared on `line`.
bool source_graph_starts_at(const struct source_graph *graph, uint32_t row, uint32_t line);

// Whether the rows are on two sides of a branch, so that neither leads to the other.
bool source_graph_rivals(const struct source_graph *graph, uint32_t one, uint32_t other);
