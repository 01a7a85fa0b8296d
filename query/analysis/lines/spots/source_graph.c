#include "query/analysis/lines/spots/source_graph.h"

#include "db/base/search.h"

// NONE if it has none, or one that only a `goto` leads back from.
static uint32_t earlier_dominator(const struct source_graph *graph, uint32_t row)
{
	uint32_t dominator = row + (uint32_t)graph->rows[row].dominator;
	return dominator < row ? dominator : NONE;
}

static void find_guards(struct source_graph *graph)
{
	struct arm *arms = graph->arms;
	for (uint32_t row = 0; row < graph->count; row++) {
		uint32_t above = earlier_dominator(graph, row);
		if (above == NONE)
			arms[row] = (struct arm){ NONE, row, row, .entry = row };
		else if (statement_chooses(&graph->rows[above]) &&
		         !(graph->rows[row].flags & STATEMENT_ECHO))
			arms[row] = (struct arm){ above, row, row, .entry = arms[above].entry };
		else
			arms[row] = arms[above];
		arms[row].end = row + 1;
	}
	for (uint32_t row = graph->count; row--;) {
		uint32_t above = earlier_dominator(graph, row);
		if (above != NONE)
			arms[above].end = GREATER(arms[above].end, arms[row].end);
	}
}

// The arm of `guard` that holds the row, or NULL.
static const struct arm *arm_below(const struct source_graph *graph, uint32_t guard, uint32_t row)
{
	const struct arm *arm = &graph->arms[row];
	while (arm->guard != NONE && arm->guard > guard)
		arm = &graph->arms[arm->guard];
	return arm->guard == guard ? &graph->arms[arm->head] : NULL;
}

// Where paths join, the arm also holds those that lead into it.
static void widen_arms(struct source_graph *graph)
{
	for (uint32_t row = 0, edge = 0; row < graph->count; row++) {
		struct arm *own = &graph->arms[row];
		own->first = graph->arms[own->head].first;
		own->end = graph->arms[own->head].end;
		for (uint32_t i = 0;
		     i < graph->rows[row].successors && edge < graph->successor_count; i++) {
			uint32_t next = row + (uint32_t)graph->successors[edge++];
			if (next <= row || next >= graph->count)
				continue;
			struct arm *joined = &graph->arms[next];
			const struct arm *from = joined->head == next && joined->guard < row
			                                 ? arm_below(graph, joined->guard, row)
			                                 : NULL;
			if (from)
				joined->first = LESSER(joined->first, from->first);
		}
	}
}

static void find_bare_scopes(struct source_graph *graph)
{
	enum { ENDS_SCOPE = STATEMENT_ECHO | STATEMENT_PUNCTUATION | STATEMENT_TRAILS };
	for (uint32_t row = graph->count, head = NONE; row--;) {
		if ((graph->rows[row].flags & ENDS_SCOPE) == ENDS_SCOPE)
			head = LESSER(head, earlier_dominator(graph, row));
		graph->arms[row].in_bare_scope = head < row;
	}
}

struct source_graph source_graph_of(const struct index *index, uint32_t file)
{
	if (file >= index_source_count(index))
		return (struct source_graph){ 0 };
	const struct source_facts *source = index_source(index, file);
	struct source_graph graph = { index_statement_span(index, source->statements),
		                      index_successor_span(index, source->successors),
		                      source->statements.count, source->successors.count };
	graph.is_rust = source->language == LANGUAGE_RUST;
	graph.arms = xcalloc(graph.count, sizeof *graph.arms);
	find_guards(&graph);
	widen_arms(&graph);
	if (source->language == LANGUAGE_C)
		find_bare_scopes(&graph);
	return graph;
}

void source_graph_release(struct source_graph *graph)
{
	free(graph->arms);
	free(graph->passages);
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

bool source_graph_rivals(const struct source_graph *graph, uint32_t one, uint32_t other)
{
	const struct arm *early = &graph->arms[LESSER(one, other)];
	const struct arm *late = &graph->arms[GREATER(one, other)];
	while (early->guard != late->guard) {
		if (early->guard == NONE || late->guard == NONE)
			return false;
		if (early->guard > late->guard)
			early = &graph->arms[early->guard];
		else
			late = &graph->arms[late->guard];
	}
	return early->guard != NONE && !(graph->rows[early->guard].flags & STATEMENT_LOOP) &&
	       early->head < late->first;
}

bool source_graph_starts_at(const struct source_graph *graph, uint32_t row, uint32_t line)
{
	uint32_t entry = graph->arms[row].entry;
	return !(graph->rows[entry].flags & STATEMENT_ENTRY) ||
	       ((!entry || line >= graph->rows[entry - 1].line) &&
	        (entry + 1 == graph->count || line <= graph->rows[entry + 1].line));
}
