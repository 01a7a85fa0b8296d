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
