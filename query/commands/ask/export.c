#include "db/base/note.h"
#include "query/analysis/lists/symbol_lists.h"
#include "query/cli/command.h"
#include "query/cli/list_notes.h"
#include "query/output/coverage/build_lists.h"
#include "query/output/tables/table_export.h"
#include "query/output/text/units.h"

static const struct option_spec options[] = {
	{ "tables", "DIR", "Write the store's tables to DIR, as JSON Lines or CSV" },
	{ "unseen", NULL, "In an attribute list, only functions that no run has seen" },
	{ "skip-hottest", "N", "Leave the N most called functions out of an attribute list" },
	{ 0 },
};

static struct error *export_tables(struct context *context, const char *directory)
{
	const char *format =
	        output_is(&context->output, "table") ? "jsonl" : context->output.format;
	if (strcmp(format, "jsonl") != 0 && strcmp(format, "csv") != 0)
		return error_new(ERR_USAGE, "--tables writes jsonl or csv, not %s", format);
	// Tables are whole. A filter that is dropped silently would pass for one that was applied.
	static const char *const fitting[] = { "tables", "format", "run", "db" };
	const vec_string allowed = { (const char **)fitting, COUNT_OF(fitting) };
	VEC_EACH (option, &context->arguments.options)
		if (!vec_string_has(&allowed, option->name))
			return error_new(ERR_USAGE, "--%s cannot go with --tables", option->name);
	if (!context->arguments.operands.count && !option_given(&context->arguments, "run"))
		return table_export(context->store, NULL, directory, format);
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 0, &selection));
	return table_export(context->store, &selection, directory, format);
}

static bool counts_calls(const struct function_list *list)
{
	VEC_EACH (row, &list->functions)
		if (row->calls)
			return true;
	return false;
}

static struct error *export_attribute_list(struct context *context,
                                           const struct selection *selection)
{
	struct filter *filter = &context->filter;
	uint64_t skipped = 0;
	TRY(option_number(&context->arguments, "skip-hottest", 0, UINT32_MAX, &skipped));
	if (option_given(&context->arguments, "unseen")) {
		if (filter->statuses || skipped)
			return error_new(ERR_USAGE,
			                 "--unseen cannot go with --status or --skip-hottest");
		filter->statuses = ((1U << STATUS_COUNT) - 1) & ~(1U << STATUS_RAN);
	}
	SCOPED(function_list_free) struct function_list list = { 0 };
	TRY(function_list_build(selection, filter, &list));
	if (skipped && !counts_calls(&list))
		return error_hint(
		        error_new(ERR_INPUT, "--skip-hottest: no selected run counts calls"),
		        "Add an XRay log: sledmap record --mode basic -- COMMAND");

	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) vec_string symbols = { 0 };
	symbols_to_instrument(&list, skipped, &arena, &symbols);
	attribute_list_write(&context->output, &symbols);
	remark("%s symbol%s to instrument; build with -fxray-instrument -fxray-attr-list=%s",
	       figure_count(symbols.count).text, plural(symbols.count),
	       context->output.path ? context->output.path : "FILE");
	note_left_out(&list);
	return NULL;
}

static struct error *export_symbol_order(struct context *context, const struct selection *selection)
{
	// Toolchain code is paged in like any other, so it needs its place too.
	context->filter.all = true;
	SCOPED(function_list_free) struct function_list list = { 0 };
	TRY(function_list_build(selection, &context->filter, &list));
	SCOPED(vec_free) vec_string symbols = { 0 };
	size_t unranked;
	TRY(symbols_in_first_order(&list, &symbols, &unranked));
	if (!symbols.count)
		return error_hint(error_new(ERR_INPUT, "no selected run saw a function to order"),
		                  "Add a run: sledmap record -- COMMAND");
	if (unranked)
		warning("the runs keep no order for %s symbol%s, which come last; an XRay log does: sledmap record --mode basic -- COMMAND",
		        figure_count(unranked).text, plural(unranked));
	symbols.count = LESSER(symbols.count, context->output.limit);

	size_t left_out = symbol_order_write(&context->output, &symbols);
	size_t written = symbols.count - left_out;
	remark("%s symbol%s; compile with -ffunction-sections, and link with -fuse-ld=lld "
	       "-Wl,--symbol-ordering-file=%s",
	       figure_count(written).text, plural(written),
	       context->output.path ? context->output.path : "FILE");
	if (left_out)
		note("left out %zu symbol%s that an order file cannot spell", left_out,
		     plural(left_out));
	return NULL;
}

static struct error *run_export(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	if (option_given(arguments, "tables"))
		return export_tables(context, option_value(arguments, "tables"));
	if (output_takes_rows(&context->output))
		return error_hint(
		        error_new(ERR_USAGE, "export needs to know what to write"),
		        "Give --format attr-list, --format symbol-order or --tables DIR.");
	bool is_order = output_is(&context->output, "symbol-order");
	if (is_order &&
	    (option_given(arguments, "unseen") || option_given(arguments, "skip-hottest")))
		return error_new(ERR_USAGE,
		                 "--unseen and --skip-hottest are for --format attr-list");
	if (context->output.sort || (!is_order && option_given(arguments, "limit")))
		return error_new(ERR_USAGE, "--%s does not apply to --format %s",
		                 context->output.sort ? "sort" : "limit", context->output.format);

	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 0, &selection));
	return is_order ? export_symbol_order(context, &selection)
	                : export_attribute_list(context, &selection);
}

const struct command command_export = {
	.name = "export",
	.operands = "[BINARY...]",
	.summary = "Write lists and tables for other tools",
	.description =
	        "--format attr-list writes a file for clang's -fxray-attr-list that puts sleds in "
	        "the selected functions and in no others. Select them with the filters, --unseen or "
	        "--skip-hottest.\n\n"
	        "--format symbol-order writes a file for lld's --symbol-ordering-file: the code that "
	        "ran, in order of first execution.\n\n"
	        "--tables DIR writes a file for each table of the index and the runs: those of the "
	        "whole store, unless binaries or runs are named.",
	.examples = "# Next time, instrument only what has not yet been seen\n"
	            "sledmap export --format attr-list --unseen -o unseen.txt\n"
	            "# Instrument all but the twenty most called functions\n"
	            "sledmap export --format attr-list --skip-hottest 20 -o cheap.txt\n"
	            "# Lay the code out in the order in which start-up needs it\n"
	            "sledmap export --format symbol-order --run tag:startup -o app.order\n"
	            "# Load the store into a database\n"
	            "sledmap export --tables out --format csv",
	.options = options,
	.shared = TAKES_QUERY,
	.formats = "attr-list|symbol-order",
	.access = STORE_READ,
	.run = run_export,
};
