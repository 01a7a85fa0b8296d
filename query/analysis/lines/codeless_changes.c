#include "query/analysis/lines/codeless_changes.h"

#include "db/base/bitmap.h"
#include "db/tables/excluded_lines.h"

static const struct verdict NEVER_RAN = { STATUS_NEVER_RAN };
static const struct verdict VANISHED = { STATUS_MAYBE_RAN, 0, DOUBT_VANISHED };
static const struct verdict NO_CODE = { STATUS_NOT_SEEN, 0, DOUBT_NO_CODE };

enum standing { STANDING_UNRECORDED, STANDING_RECORDED, STANDING_OPTIONAL, STANDING_UNLISTED };

// What is known of the function that a row is the head of.
struct head {
	enum standing standing;
	struct verdict verdict;
	struct verdict silence; // what it is worth that none of its code ran
	bool is_compiled;       // a function under the same #if has a record
};

struct judge {
	const struct codeless_scope *scope;
	const struct source_graph *graph;
	struct head *heads;      // for each row
	uint32_t *entries;       // for each row, the head of its function
	struct bitmap with_code; // rows
	struct map named;        // by line: a spot that names a function
	struct map defined;      // by row: the flags of the definitions that hold it
};

static void judge_free(struct judge *judge)
{
	free(judge->heads);
	free(judge->entries);
	bitmap_free(&judge->with_code);
	map_free(&judge->named);
	map_free(&judge->defined);
}

static bool row_is(const struct judge *judge, uint32_t row, unsigned flags)
{
	return judge->graph->rows[row].flags & flags;
}

// A row that only a `goto` leads to has no known head, and goes with the row before.
static void find_entries(struct judge *judge)
{
	for (uint32_t row = 0; row < judge->graph->count; row++) {
		uint32_t entry = judge->graph->arms[row].entry;
		judge->entries[row] = !row || row_is(judge, entry, STATEMENT_ENTRY)
		                              ? entry
		                              : judge->entries[row - 1];
		judge->heads[row] = (struct head){ STANDING_UNRECORDED, NEVER_RAN, NEVER_RAN };
	}
}

// The head and the brace of a closure also have the code that makes it, so only its body tells.
static void read_spots(struct judge *judge)
{
	const struct spots *spots = judge->scope->spots;
	uint32_t count = (uint32_t)spots->list.count;
	for (uint32_t at =
	             rows_below(spots->list.items, count, sizeof(struct spot), judge->scope->file);
	     at < count && spots->list.items[at].file == judge->scope->file; at++) {
		const struct spot *spot = &spots->list.items[at];
		if (spot->facts & SPOT_NAMES_FUNCTION)
			map_put(&judge->named, spot->line, at);
		if (spot->statement == NONE || !(spot->facts & SPOT_HAS_CODE) ||
		    row_is(judge, spot->statement,
		           STATEMENT_ENTRY | STATEMENT_NO_PROOF | STATEMENT_ECHO))
			continue;
		struct head *head = &judge->heads[judge->entries[spot->statement]];
		bitmap_add(&judge->with_code, spot->statement);
		head->standing = STANDING_RECORDED;
		head->verdict = verdict_join(head->verdict, spot->function);
		if (spot->verdict.status == STATUS_NOT_SEEN)
			head->silence = spot->verdict;
	}
}

static void read_definitions(struct judge *judge)
{
	const struct index *index = judge->scope->index;
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *definition = index_definition(index, row);
		uint32_t flags = definition->flags & (DEFINITION_TEST | DEFINITION_CONSTEXPR);
		if (definition->source != judge->scope->source || !flags)
			continue;
		const struct source_graph *graph = judge->graph;
		for (uint32_t at = rows_below(graph->rows, graph->count, sizeof *graph->rows,
		                              definition->first_line);
		     at < graph->count && graph->rows[at].line <= definition->last_line; at++)
			map_put(&judge->defined, at, map_intern(&judge->defined, at, 0) | flags);
	}
}

static bool is_defined_as(const struct judge *judge, uint32_t row, uint32_t flag)
{
	uint32_t flags = map_get(&judge->defined, row);
	return flags != NONE && (flags & flag);
}

// The debug info gives a function the line of its name, which is somewhere in its head.
static void find_record(struct judge *judge, uint32_t row)
{
	const struct statement *rows = judge->graph->rows;
	struct head *head = &judge->heads[row];
	// The record of an `async fn` is that of the call, which only makes a future.
	bool is_deferred = row_is(judge, row, STATEMENT_EXITS) && rows[row].successors;
	uint32_t last = row + 1 < judge->graph->count ? rows[row + 1].line : rows[row].line;
	for (uint32_t line = rows[row].line; line <= last && head->standing == STANDING_UNRECORDED;
	     line++) {
		uint32_t named = map_get(&judge->named, line);
		if (named != NONE) {
			head->verdict = judge->scope->spots->list.items[named].function;
			if (!is_deferred || head->verdict.status == STATUS_NEVER_RAN)
				head->standing = STANDING_RECORDED;
			return;
		}
		if (map_get(judge->scope->unlisted, map_key(judge->scope->file, line)) != NONE)
			head->standing = STANDING_UNLISTED;
	}
}

// A function without a record has no name or status that a filter could choose it by.
static bool is_chosen(const struct judge *judge, uint32_t row)
{
	const struct filter *filter = judge->scope->functions->filter;
	return !filter_chooses_functions(filter) && (!filter->crates.count || judge->named.count) &&
	       !(is_defined_as(judge, row, DEFINITION_TEST) && filter_hides(filter, FUNCTION_TEST));
}

// Whether the search of some binary found that a call of it may have been folded whole.
static bool may_be_folded(const struct judge *judge, uint32_t row)
{
	const struct codeless_scope *scope = judge->scope;
	uint64_t place = key_of_source_line(index_source(scope->index, scope->source),
	                                    judge->graph->rows[row].line);
	for (size_t i = 0; scope->is_optimised && i < scope->functions->selection->subjects.count;
	     i++)
		if (map_get(&scope->functions->verdicts[i].unrecorded, place) != NONE)
			return true;
	return is_defined_as(judge, row, DEFINITION_CONSTEXPR);
}

static struct head judge_unrecorded(const struct judge *judge, uint32_t row, uint32_t outermost)
{
	bool is_nested = row != outermost;
	const struct head *outer = &judge->heads[outermost];
	if (is_nested ? outer->standing == STANDING_UNLISTED : !is_chosen(judge, row))
		return (struct head){ STANDING_UNLISTED, VANISHED };
	if ((row_is(judge, row, STATEMENT_OPTIONAL) && !judge->heads[row].is_compiled) ||
	    (is_nested ? judge->heads[judge->entries[row - 1]].standing == STANDING_OPTIONAL
	               : judge->scope->is_optional))
		return (struct head){ STANDING_OPTIONAL, VANISHED };
	if (is_nested && outer->verdict.status == STATUS_NEVER_RAN)
		return (struct head){ STANDING_UNRECORDED, NEVER_RAN };
	return (struct head){ STANDING_UNRECORDED, may_be_folded(judge, row) ? VANISHED : NO_CODE };
}

static void find_compiled_sections(struct judge *judge)
{
	SCOPED(vec_free) vec_u32 waiting = { 0 };
	bool is_compiled = false;
	for (uint32_t row = 0; row < judge->graph->count; row++) {
		if (row && !row_is(judge, row - 1, STATEMENT_OUTSIDE))
			continue;
		if (!row_is(judge, row, STATEMENT_SAME_SECTION)) {
			waiting.count = 0;
			is_compiled = false;
		}
		is_compiled |= judge->heads[row].standing != STANDING_UNRECORDED;
		VEC_PUSH(&waiting, row);
		while (is_compiled && waiting.count)
			judge->heads[waiting.items[--waiting.count]].is_compiled = true;
	}
}

static void judge_heads(struct judge *judge)
{
	for (uint32_t row = 0; row < judge->graph->count; row++)
		if (row_is(judge, row, STATEMENT_ENTRY))
			find_record(judge, row);
	find_compiled_sections(judge);
	for (uint32_t row = 0, outermost = 0; row < judge->graph->count; row++) {
		if (row_is(judge, row, STATEMENT_OUTSIDE))
			outermost = row + 1;
		else if (row_is(judge, row, STATEMENT_ENTRY) &&
		         judge->heads[row].standing == STANDING_UNRECORDED)
			judge->heads[row] = judge_unrecorded(judge, row, outermost);
	}
}

static struct verdict judge_statement(const struct judge *judge, uint32_t row)
{
	const struct head *head = &judge->heads[judge->entries[row]];
	const uint8_t *passages = judge->graph->passages;
	if (head->verdict.status != STATUS_RAN || row_is(judge, row, STATEMENT_ENTRY) ||
	    passages[row] == PASSAGE_SURE)
		return head->verdict;
	return passages[row] == PASSAGE_NEVER && passages[judge->entries[row]] == PASSAGE_SURE
	               ? head->silence
	               : VANISHED;
}

// A signature or a label does nothing, but a closure of Rust's may be all in its head, and a new
// case that nothing took is untested. What trails a closure belongs to the line where it began.
static bool does_something(const struct judge *judge, uint32_t row, uint32_t line)
{
	const struct statement *own = &judge->graph->rows[row];
	if (line - own->line >= own->active_lines ||
	    (own->flags &
	     (STATEMENT_OUTSIDE | STATEMENT_NO_PROOF | STATEMENT_ECHO | STATEMENT_PUNCTUATION)) ||
	    ((own->flags & STATEMENT_TRAILS) && own->line == line && own->column))
		return false;
	bool never_ran = judge_statement(judge, row).status == STATUS_NEVER_RAN;
	if (own->flags & STATEMENT_ENTRY)
		return judge->graph->is_rust &&
		       (never_ran || judge->heads[row].standing != STANDING_RECORDED);
	return never_ran || (own->flags & (STATEMENT_IDLE | STATEMENT_LEAVES)) != STATEMENT_IDLE;
}

static void note_uncounted(const struct judge *judge, uint32_t line, struct line_list *list)
{
	if (list->uncounted.count++)
		return;
	list->uncounted.path = list->files.items[judge->scope->file].path;
	list->uncounted.line = line;
}

// Of several statements on the line, one that did not run is enough.
static void add_line(const struct judge *judge, uint32_t line, struct line_list *list)
{
	const struct source_graph *graph = judge->graph;
	struct listed_line listed = { line, NEVER_RAN, list->measured, .blocks = 1 };
	bool counts = false, is_undecided = false;
	uint32_t first = first_row_on(graph->rows, graph->count, line);
	for (uint32_t row = first == NONE ? 0 : first;
	     row < graph->count && graph->rows[row].line <= line; row++) {
		enum standing standing = judge->heads[judge->entries[row]].standing;
		if (!does_something(judge, row, line) || standing == STANDING_UNLISTED)
			continue;
		bool may_be_absent =
		        standing == STANDING_OPTIONAL || (row_is(judge, row, STATEMENT_OPTIONAL) &&
		                                          !row_is(judge, row, STATEMENT_ENTRY) &&
		                                          !bitmap_has(&judge->with_code, row));
		struct verdict verdict = judge_statement(judge, row);
		is_undecided |= may_be_absent || verdict.status == STATUS_MAYBE_RAN;
		if (may_be_absent || verdict.status <= STATUS_MAYBE_RAN)
			continue;
		counts = true;
		listed.verdict = verdict_join(listed.verdict, verdict);
	}
	if (counts)
		VEC_PUSH(&list->files.items[judge->scope->file].lines, listed);
	else if (is_undecided)
		note_uncounted(judge, line, list);
}

void codeless_changes_add(const struct codeless_scope *scope, const line_spans *changes,
                          struct line_list *list)
{
	const struct source_graph *graph = &scope->spots->graphs.items[scope->file];
	if (!graph->count)
		return;
	SCOPED(judge_free)
	struct judge judge = { scope, graph, xcalloc(graph->count, sizeof *judge.heads),
		               xcalloc(graph->count, sizeof *judge.entries),
		               bitmap_new(graph->count) };
	find_entries(&judge);
	read_spots(&judge);
	read_definitions(&judge);
	judge_heads(&judge);

	struct listed_file *file = &list->files.items[scope->file];
	size_t next = 0, with_code = file->lines.count;
	VEC_EACH (change, changes)
		for (uint32_t line = change->first; line - change->first < change->count; line++) {
			while (next < with_code && file->lines.items[next].line < line)
				next++;
			if ((next == with_code || file->lines.items[next].line != line) &&
			    (scope->functions->filter->all ||
			     !index_line_is_excluded(scope->index, scope->source, line)))
				add_line(&judge, line, list);
		}
	VEC_SORT(&file->lines, compare_u32); // by its first field
}
