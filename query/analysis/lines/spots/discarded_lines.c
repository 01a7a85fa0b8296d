#include "query/analysis/lines/spots/discarded_lines.h"

// The rows that follow the head of an outermost function, with those of the closures in it.
static struct span rows_after(const struct spots *spots, const struct spot *head)
{
	const struct source_graph *graph = &spots->graphs.items[head->file];
	uint32_t row = head->statement;
	if (row == NONE || !(graph->rows[row].flags & STATEMENT_ENTRY) ||
	    (row && !(graph->rows[row - 1].flags & STATEMENT_OUTSIDE)))
		return (struct span){ 0 };
	uint32_t end = row + 1;
	while (end < graph->count && !(graph->rows[end].flags & STATEMENT_OUTSIDE))
		end++;
	return (struct span){ row + 1, end - row - 1 };
}

static bool makes_line(const struct statement *row)
{
	return !(row->flags & (STATEMENT_ENTRY | STATEMENT_NO_PROOF | STATEMENT_ECHO |
	                       STATEMENT_PUNCTUATION | STATEMENT_TRAILS | STATEMENT_OPTIONAL));
}

uint32_t last_line_in_source(const struct spots *spots, const struct spot *head)
{
	const struct statement *rows = spots->graphs.items[head->file].rows;
	struct span span = rows_after(spots, head);
	for (uint32_t row = span.first + span.count; row-- > span.first;)
		if (makes_line(&rows[row]))
			return GREATER(rows[row].line, head->line);
	return head->line;
}

static bool is_unused_head(const struct spot *spot)
{
	return (spot->facts & SPOT_NAMES_FUNCTION) && spot->function.status == STATUS_NEVER_RAN;
}

// A function that only returns a constant may have all its code on its head and its brace.
static bool shows_use(const struct spots *spots, const struct spot *spot)
{
	return spot->statement != NONE && (spot->facts & (SPOT_HAS_CODE | SPOT_MARKED)) &&
	       (spot->function.status != STATUS_NEVER_RAN ||
	        makes_line(&spots->graphs.items[spot->file].rows[spot->statement]));
}

static void add_statements(struct spots *spots, struct spot head, struct span span)
{
	const struct statement *rows = spots->graphs.items[head.file].rows;
	for (uint32_t row = span.first; row < span.first + span.count; row++) {
		if (!makes_line(&rows[row]) || rows[row].line == head.line)
			continue;
		uint32_t spot = spots_intern(spots, head.file, rows[row].line,
		                             GREATER(rows[row].column, 1U));
		spots->list.items[spot].facts |=
		        SPOT_HAS_CODE | SPOT_LEADS | (head.facts & SPOT_MEASURED);
	}
}

void spots_add_discarded(struct spots *spots)
{
	// For each file: its statements that have code, and the rows of functions that may have
	// run.
	SCOPED(free_pointer) struct bitmap *used = xcalloc(spots->graphs.count, sizeof *used);
	for (size_t file = 0; file < spots->graphs.count; file++)
		used[file] = bitmap_new(spots->graphs.items[file].count);
	VEC_EACH (spot, &spots->list)
		if (shows_use(spots, spot))
			bitmap_add(&used[spot->file], spot->statement);
	for (size_t at = 0, count = spots->list.count; at < count; at++) {
		struct spot head = spots->list.items[at];
		struct span span =
		        is_unused_head(&head) ? rows_after(spots, &head) : (struct span){ 0 };
		if (span.count && !bitmap_has_any(&used[head.file], head.statement, span.count + 1))
			add_statements(spots, head, span);
	}
	for (size_t file = 0; file < spots->graphs.count; file++)
		bitmap_free(&used[file]);
}
