#include "db/base/note.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/name_cache.h"
#include "query/cli/command.h"
#include "query/cli/function_rows.h"
#include "query/cli/list_notes.h"
#include "query/output/text/units.h"

static bool has_only_copies(const struct listed_function *row)
{
	return row->form == FORM_INLINED_AWAY;
}

static bool has_copies(const struct listed_function *row)
{
	return row->form & FORM_INLINED_AWAY;
}

static const struct column site_columns[] = {
	{ "name", COL_TEXT, SHOW_DATA },
	{ "symbol", COL_TEXT, SHOW_DATA },
	{ "file", COL_PATH, SHOW_DATA },
	{ "line", COL_ORDINAL, SHOW_DATA },
	{ "form", COL_WORD, SHOW_DATA },
	{ "binary", COL_TEXT, SHOW_DATA },
	{ "address", COL_ADDRESS },
	{ "size", COL_BYTES },
	{ "status", COL_WORD },
	{ "evidence", COL_LIST, SHOW_DATA },
	{ "depth", COL_ORDINAL, SHOW_DATA },
	{ "caller", COL_TEXT, SHOW_DATA },
	{ "call_file", COL_PATH, SHOW_DATA },
	{ "call_line", COL_ORDINAL, SHOW_DATA },
	{ "call_column", COL_ORDINAL, SHOW_DATA },
	{ "called_at", COL_PATH, SHOW_TABLE },
	{ "function", COL_TEXT, SHOW_TABLE },
	{ "host", COL_TEXT },
	{ 0 },
};

struct site_printer {
	struct rows *rows;
	const struct function_list *list;
	const struct listed_function *row;
	struct function_text text;
	struct name_cache *names; // of callers and hosts, for each subject
	struct text path, location;
};

static void add_site(struct site_printer *printer, uint32_t subject_number, uint32_t copy)
{
	const struct subject *subject = &printer->list->selection->subjects.items[subject_number];
	const struct index *index = subject->index;
	const struct call_site *site = index_call_site(index, copy);
	const char *path = filter_map_path(printer->list->filter,
	                                   index_file_path(index, site->file), &printer->path);
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	uint64_t size = 0;
	for (uint32_t i = 0; i < span.count; i++)
		size += ranges[i].size;
	struct verdict verdict = verdict_of_copy(&printer->list->verdicts[subject_number], copy);
	struct name_cache *names = &printer->names[subject_number];
	const char *evidence[4];
	uint32_t host = index_body(index, index_copy(index, copy)->body)->function;
	rows_add(printer->rows,
	         (struct cell[]){
	                 cell_text(printer->text.name),
	                 cell_text(printer->text.symbol),
	                 cell_text(printer->text.path),
	                 cell_nonzero(printer->text.function->line),
	                 cell_text(form_name(printer->row->form)),
	                 cell_text(binary_name(subject->entry)),
	                 span.count ? cell_number(index_facts(index)->code_base + ranges[0].offset)
	                            : CELL_NULL,
	                 cell_number(size),
	                 cell_text(status_name(verdict.status)),
	                 cell_list(evidence, evidence_names(verdict.evidence, evidence)),
	                 cell_number(index_copy(index, copy)->depth),
	                 cell_text(name_cache_get(names, index_copy_caller(index, copy))),
	                 cell_text(path),
	                 cell_nonzero(site->line),
	                 cell_nonzero(site->column),
	                 cell_text(location_text(&printer->location, path, site->line)),
	                 cell_text(printer->text.name),
	                 cell_text(name_cache_get(names, host)),
	         });
}

static void add_sites(struct site_printer *printer)
{
	const struct function_list *list = printer->list;
	function_list_describe(list, printer->row, true, &printer->text);
	for (uint32_t i = 0; i < printer->row->members.count; i++) {
		struct member member = list->members.items[printer->row->members.first + i];
		const struct index *index = list->selection->subjects.items[member.subject].index;
		struct span copies = index_function(index, member.function)->copies;
		for (uint32_t j = 0; j < copies.count && !rows_full(printer->rows); j++)
			add_site(printer, member.subject,
			         *index_function_copy(index, copies.first + j));
	}
}

static struct error *print_sites(struct output *output, const struct function_list *list,
                                 const char *summary)
{
	struct site_printer printer = { .list = list };
	TRY(rows_begin(output, site_columns, &printer.rows));
	size_t subjects = list->selection->subjects.count;
	printer.names = xcalloc(subjects, sizeof *printer.names);
	for (size_t i = 0; i < subjects; i++)
		printer.names[i].index = list->selection->subjects.items[i].index;
	for (size_t i = 0; i < list->functions.count && !rows_full(printer.rows); i++) {
		printer.row = &list->functions.items[i];
		add_sites(&printer);
	}
	rows_end(printer.rows, summary);
	function_text_free(&printer.text);
	for (size_t i = 0; i < subjects; i++)
		name_cache_free(&printer.names[i]);
	free(printer.names);
	text_free(&printer.path);
	text_free(&printer.location);
	return NULL;
}

static struct error *run_inlined_away(struct context *context)
{
	bool partly = option_given(&context->arguments, "partly");
	SCOPED(selection_close) struct selection selection = { 0 };
	SCOPED(function_list_free) struct function_list list = { 0 };
	TRY(context_select(context, 0, &selection));
	TRY(function_list_build_where(&selection, &context->filter,
	                              partly ? has_copies : has_only_copies, &list));

	uint64_t count = list.functions.count, copies = 0;
	VEC_EACH (row, &list.functions)
		copies += row->copies;
	SCOPED(free_string)
	char *summary = xformat("%s function%s %s, in %s known cop%s", figure_count(count).text,
	                        plural(count), partly ? "inlined wholly or partly" : "inlined away",
	                        figure_count(copies).text, copies == 1 ? "y" : "ies");
	if (option_given(&context->arguments, "sites"))
		TRY(print_sites(&context->output, &list, summary));
	else
		TRY(function_rows_print(&context->output, &list,
		                        TABLE_STATUS | TABLE_COPIES | (partly ? TABLE_FORM : 0),
		                        summary));
	note_left_out(&list);
	note_evidence(&selection);
	return NULL;
}

static const struct option_spec options[] = {
	{ "partly", NULL, "Also list functions that have both a body and inlined copies" },
	{ "sites", NULL, "Print a row for each copy, with its host, call site and own status" },
	{ 0 },
};

const struct command command_inlined_away = {
	.name = "inlined-away",
	.operands = "[BINARY...]",
	.summary = "List the functions that exist only as inlined copies",
	.description =
	        "Lists functions that have inlined copies and no body of their own. They have "
	        "no symbol and no sled, so no XRay log names them, even when they run.",
	.examples = "sledmap inlined-away build/app\n"
	            "sledmap inlined-away --partly --sites --name 'parse_*'",
	.options = options,
	.shared = TAKES_QUERY | TAKES_REACH,
	.run = run_inlined_away,
};
