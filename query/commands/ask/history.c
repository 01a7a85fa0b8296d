#include "query/analysis/lists/history.h"

#include "db/base/note.h"
#include "db/tables/index_search.h"
#include "query/cli/command.h"
#include "query/cli/function_rows.h"
#include "query/output/text/units.h"

enum {
	BINARY,
	SHA256,
	TAGS,
	INDEXED_AT,
	NAME,
	SYMBOL,
	PATH,
	LINE,
	FORM,
	SIZE,
	COPIES,
	INSTRUMENTED,
	STATUS,
	EVIDENCE,
	CALLS,
	RUNS,
	LOCATION,
	FUNCTION,
	COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT + 1] = {
	[BINARY] = { "binary", COL_TEXT },
	[SHA256] = { "sha256", COL_HASH },
	[TAGS] = { "tags", COL_LIST, SHOW_IF_KNOWN },
	[INDEXED_AT] = { "indexed_at", COL_ORDINAL, SHOW_DATA },
	[NAME] = { "name", COL_TEXT, SHOW_DATA },
	[SYMBOL] = { "symbol", COL_TEXT, SHOW_DATA },
	[PATH] = { "file", COL_PATH, SHOW_DATA },
	[LINE] = { "line", COL_ORDINAL, SHOW_DATA },
	[FORM] = { "form", COL_WORD },
	[SIZE] = { "size", COL_BYTES, SHOW_IF_KNOWN },
	[COPIES] = { "inlined_copies", COL_COUNT, SHOW_DATA },
	[INSTRUMENTED] = { "instrumented", COL_BOOL, SHOW_DATA },
	[STATUS] = { "status", COL_WORD },
	[EVIDENCE] = { "evidence", COL_LIST, SHOW_DATA },
	[CALLS] = { "calls", COL_COUNT, SHOW_IF_KNOWN },
	[RUNS] = { "runs", COL_COUNT },
	[LOCATION] = { "location", COL_PATH, SHOW_TABLE },
	[FUNCTION] = { "function", COL_TEXT, SHOW_TABLE },
};

// Without operands, every stored binary but the system's libraries that profiles brought in.
static struct error *select_builds(struct context *context, struct selection *selection)
{
	if (context->arguments.operands.count > 1)
		return context_select(context, 1, selection);
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	TRY(store_list_binaries(context->store, &catalog));
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) vec_string binaries = { 0 };
	VEC_EACH (entry, &catalog) {
		char digits[SHA256_HEX_SIZE];
		hex_encode(entry->sha256.bytes, SHA256_SIZE, digits);
		if (!(entry->flags & BINARY_SYMBOLS_ONLY))
			VEC_PUSH(&binaries, arena_format(&arena, "sha256:%s", digits));
	}
	SCOPED(vec_free) vec_string runs = { 0 };
	option_values(&context->arguments, "run", &runs);
	return context_open_selection(context, &binaries, &runs, selection);
}

struct row_scratch {
	struct text path, location;
	const char *evidence[4];
	char sha256[SHA256_HEX_SIZE];
};

static void fill_presence(struct cell *cells, const struct appearance *appearance,
                          const struct filter *filter, struct row_scratch *scratch)
{
	const struct index *index = appearance->build->index;
	const struct function *function = index_function(index, appearance->function);
	const struct listed_function *row = &appearance->row;
	const char *path =
	        filter_map_path(filter, index_file_path(index, function->file), &scratch->path);
	cells[SYMBOL] = cell_text(index_string(index, function->symbol));
	cells[PATH] = cell_text(path);
	cells[LINE] = cell_nonzero(function->line);
	cells[LOCATION] = cell_text(location_text(&scratch->location, path, function->line));
	cells[FORM] = cell_text(form_name(row->form));
	cells[SIZE] = cell_number_if(row->form & FORM_BODY, row->size);
	cells[COPIES] = cell_number_if(!row->copies_unknown, row->copies);
	cells[INSTRUMENTED] = cell_number(row->instrumented);
	cells[STATUS] = cell_text(status_name(row->verdict.status));
	cells[EVIDENCE] = cell_list(scratch->evidence,
	                            evidence_names(row->verdict.evidence, scratch->evidence));
	cells[CALLS] = cell_number_if(row->calls_known, row->calls);
}

static void add_rows(struct rows *rows, const struct history *history, const struct filter *filter)
{
	struct row_scratch scratch = { 0 };
	VEC_EACH (appearance, &history->appearances) {
		const struct binary_entry *entry = appearance->build->entry;
		const struct followed *followed = &history->functions.items[appearance->followed];
		hex_encode(entry->sha256.bytes, SHA256_SIZE, scratch.sha256);
		struct cell cells[COLUMN_COUNT] = {
			[BINARY] = cell_text(binary_name(entry)),
			[SHA256] = cell_text(scratch.sha256),
			[TAGS] = cell_list(entry->tags.items, entry->tags.count),
			[INDEXED_AT] = cell_number((uint64_t)entry->indexed_at),
			[NAME] = cell_text(followed->name),
			[FORM] = cell_text("absent"),
			[RUNS] = cell_number(appearance->build->runs.count),
			[FUNCTION] = cell_text(followed->name),
		};
		if (appearance->function != NONE)
			fill_presence(cells, appearance, filter, &scratch);
		rows_add(rows, cells);
	}
	text_free(&scratch.path);
	text_free(&scratch.location);
}

static struct error *run_history(struct context *context)
{
	const vec_string *operands = &context->arguments.operands;
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(select_builds(context, &selection));
	TRY(selection_need_binaries(&selection));
	SCOPED(history_free) struct history history = { 0 };
	TRY(history_build(&selection, &context->filter, operands->items[0], operands->count > 1,
	                  &history));
	if (!history.functions.count)
		return error_hint(error_new(ERR_INPUT, "no build has a function that matches '%s'",
		                            operands->items[0]),
		                  "Try a glob, such as '*parse*'. Code that the optimiser removed "
		                  "without a trace is not indexed.");

	struct rows *rows;
	TRY(rows_begin(&context->output, columns, &rows));
	add_rows(rows, &history, &context->filter);
	SCOPED(free_string)
	char *summary =
	        xformat("%s function%s in %s build%s", figure_count(history.functions.count).text,
	                plural(history.functions.count), figure_count(history.builds).text,
	                plural(history.builds));
	rows_end(rows, summary);
	if (history.unrelated)
		note("not listed: %s build%s of other programs, without a match.",
		     figure_count(history.unrelated).text, plural(history.unrelated));
	return NULL;
}

const struct command command_history = {
	.name = "history",
	.operands = "FUNCTION [BINARY...]",
	.summary = "Follow a function across builds",
	.description =
	        "Lists the function's form, size and status in each indexed build, or in those "
	        "named, from the first indexed to the last. Each build is judged by its own "
	        "runs. The form is `absent` in a build that has no code for it.",
	.examples = "# When did it stop running, or get inlined?\n"
	            "sledmap history parse_header\n"
	            "# In two releases only\n"
	            "sledmap history 'parse_*' tag:v1 tag:v2",
	.shared = TAKES_OUTPUT | TAKES_RUNS | TAKES_NAMES,
	.least_operands = 1,
	.access = STORE_READ,
	.run = run_history,
};
