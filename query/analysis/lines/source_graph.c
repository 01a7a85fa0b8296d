#include "query/analysis/lines/source_graph.h"

#include "db/base/search.h"

struct source_graph source_graph_of(const struct index *index, uint32_t file)
{
	if (file >= index_source_count(index))
		return (struct source_graph){ 0 };
	const struct source_facts *source = index_source(index, file);
	return (struct source_graph){ index_statement_span(index, source->statements),
		                      index_successor_span(index, source->successors),
		                      source->statements.count, source->successors.count };
}

uint32_t source_graph_row_at(const struct source_graph *graph, uint32_t line, uint32_t column)
{
	const struct statement *rows = graph->rows;
	uint32_t first = rows_below(rows, graph->count, sizeof *rows, line), row = first - 1;
	uint32_t heads = 0, head = NONE;
	bool is_divided = false;
	for (uint32_t at = first;
	     at < graph->count && rows[at].line == line && (!column || rows[at].column <= column);
	     at++) {
		row = column || !rows[at].column ? at : row;
		is_divided |= rows[at].column && !(rows[at].flags & STATEMENT_OUTSIDE);
		heads += (rows[at].flags & STATEMENT_ENTRY) != 0;
		head = rows[at].flags & STATEMENT_ENTRY ? at : head;
	}
	if (!column && heads)
		return heads == 1 ? head : NONE;
	if (row == NONE || (rows[row].flags & STATEMENT_OUTSIDE))
		return NONE;
	return column || !is_divided || (rows[row].flags & STATEMENT_ENTRY) ? row : NONE;
}

bool source_graph_guards(const struct source_graph *graph, uint32_t guard, uint32_t row)
{
	if (!statement_branches(&graph->rows[guard]))
		return false;
	while (row > guard && row < graph->count && graph->rows[row].dominator < 0) {
		row += (uint32_t)graph->rows[row].dominator;
		if (row < graph->count && statement_branches(&graph->rows[row]))
			return row == guard;
	}
	return false;
}
