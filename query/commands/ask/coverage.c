#include "query/analysis/lists/coverage.h"

#include "db/base/note.h"
#include "query/cli/command.h"
#include "query/cli/list_notes.h"
#include "query/cli/percent.h"
#include "query/output/coverage/cobertura.h"
#include "query/output/coverage/lcov.h"
#include "query/output/html/html.h"
#include "query/output/text/units.h"

#include <math.h>

static const struct option_spec options[] = {
	{ "by", "total|binary|dir|file", "A row for each of these (default total)" },
	{ "bytes", NULL, "Show, and gate on, bytes of code instead of functions" },
	{ "fail-under", "PERCENT", "Exit 1 if less than this ran, in all" },
	{ "undecided", "omit|hit|missed",
	  "How lcov and cobertura count maybe-ran and unobserved (default omit)" },
	{ "title", "TEXT", "The heading of an HTML report" },
	{ "no-source", NULL, "Keep source code out of an HTML report" },
	{ 0 },
};

// A sum, an amount for each status, and the percentage: for functions, then for bytes.
enum { SHARE_COLUMNS = STATUS_COUNT + 2, COLUMN_COUNT = 1 + 2 * SHARE_COLUMNS };

static const struct column all_columns[COLUMN_COUNT + 1] = {
	{ "group", COL_PATH },
	{ "functions", COL_COUNT },
	{ "ran", COL_COUNT },
	{ "maybe_ran", COL_COUNT },
	{ "unobserved", COL_COUNT },
	{ "not_seen", COL_COUNT },
	{ "never_ran", COL_COUNT },
	{ "percent", COL_PERCENT },
	{ "bytes", COL_BYTES },
	{ "ran_bytes", COL_BYTES },
	{ "maybe_ran_bytes", COL_BYTES },
	{ "unobserved_bytes", COL_BYTES },
	{ "not_seen_bytes", COL_BYTES },
	{ "never_ran_bytes", COL_BYTES },
	{ "percent_bytes", COL_PERCENT },
};

// The place of an option's value among its choices, which the parser has checked; 0 by default.
static unsigned choice_of(const struct arguments *arguments, const char *name,
                          const char *const *choices)
{
	const char *value = option_value(arguments, name);
	unsigned choice = 0;
	while (value && strcmp(choices[choice], value) != 0)
		choice++;
	return choice;
}

static void fill_shares(struct cell *cells, const struct shares *shares)
{
	uint64_t sum = shares_sum(shares);
	cells[0] = cell_number(sum);
	for (unsigned status = 0; status < STATUS_COUNT; status++)
		cells[1 + status] = cell_number(shares->of[status]);
	cells[1 + STATUS_COUNT] = sum ? cell_real(shares_percent(shares)) : CELL_NULL;
}

static void add_summary(struct text *summary, const struct tally *total)
{
	uint64_t functions = shares_sum(&total->functions);
	text_format(summary, "%s of %s function%s ran, holding %s of %s of code",
	            figure_count(total->functions.of[STATUS_RAN]).text,
	            figure_count(functions).text, plural(functions),
	            figure_bytes(total->bytes.of[STATUS_RAN]).text,
	            figure_bytes(shares_sum(&total->bytes)).text);
}

static struct error *write_rows(struct context *context, const struct function_list *list,
                                const char *summary)
{
	static const char *const groupings[] = { "total", "binary", "dir", "file" };
	SCOPED(coverage_free) struct coverage coverage = { 0 };
	TRY(coverage_group(list, choice_of(&context->arguments, "by", groupings), &coverage));

	struct column columns[COLUMN_COUNT + 1];
	memcpy(columns, all_columns, sizeof columns);
	size_t unshown = option_given(&context->arguments, "bytes") ? 1 : 1 + SHARE_COLUMNS;
	for (size_t i = 0; i < SHARE_COLUMNS; i++)
		columns[unshown + i].show = SHOW_DATA;

	struct rows *rows;
	TRY(rows_begin(&context->output, columns, &rows));
	VEC_EACH (group, &coverage.groups) {
		struct cell cells[COLUMN_COUNT] = { cell_text(group->name) };
		fill_shares(cells + 1, &group->tally.functions);
		fill_shares(cells + 1 + SHARE_COLUMNS, &group->tally.bytes);
		rows_add(rows, cells);
	}
	rows_end(rows, summary);
	return NULL;
}

static void write_hits(struct context *context, const struct function_list *list)
{
	static const char *const treatments[] = { "omit", "hit", "missed" };
	enum undecided undecided = choice_of(&context->arguments, "undecided", treatments);
	SCOPED(hits_free) struct hits hits = { 0 };
	hits_gather(list, undecided, &hits);
	(output_is(&context->output, "lcov") ? lcov_write : cobertura_write)(&context->output,
	                                                                     &hits);

	if (hits.undecided && undecided == UNDECIDED_OMIT)
		note("left out %s maybe-ran or unobserved function%s; --undecided hit or "
		     "--undecided missed counts them",
		     figure_count(hits.undecided).text, plural(hits.undecided));
	else if (hits.undecided)
		note("counted %s maybe-ran or unobserved function%s as %s",
		     figure_count(hits.undecided).text, plural(hits.undecided),
		     treatments[undecided]);
	if (hits.unplaced)
		note("left out %s function%s with no source line, which this format needs",
		     figure_count(hits.unplaced).text, plural(hits.unplaced));
}

static struct error *write_html(struct context *context, struct selection *selection,
                                const struct function_list *list, const char *summary)
{
	struct html_options wanted = { option_value(&context->arguments, "title"),
		                       !option_given(&context->arguments, "no-source") };
	SCOPED(html_outcome_free) struct html_outcome outcome = { 0 };
	TRY(html_write(&context->output, selection, list, &wanted, &outcome));
	remark("%s", summary);
	for (enum source_state state = SOURCE_CHANGED; state < SOURCE_STATE_COUNT; state++) {
		uint32_t count = outcome.files[state].count;
		if (count)
			note("%s for %s file%s%s %s: %s",
			     source_has_text(state) ? "lines may be off" : "no source",
			     figure_count(count).text, plural(count), count > 1 ? ", such as" : ",",
			     outcome.files[state].example, source_trouble(state));
	}
	return NULL;
}

static struct error *check_options(const struct context *context)
{
	const struct output *output = &context->output;
	bool is_rows = output_takes_rows(output), is_html = output_is(output, "html");
	const struct {
		const char *name;
		bool applies;
	} uses[] = {
		{ "sort", is_rows },
		{ "limit", is_rows },
		{ "title", is_html },
		{ "no-source", is_html },
		{ "undecided", !is_rows && !is_html },
	};
	for (size_t i = 0; i < COUNT_OF(uses); i++)
		if (!uses[i].applies && option_given(&context->arguments, uses[i].name))
			return error_new(ERR_USAGE, "--%s does not apply to --format %s",
			                 uses[i].name, output->format);
	return NULL;
}

static struct error *check_gate(const struct tally *total, bool by_bytes, double least_percent)
{
	const struct shares *shares = by_bytes ? &total->bytes : &total->functions;
	const char *unit = by_bytes ? "bytes" : "functions";
	if (!shares_sum(shares))
		return error_hint(
		        error_new(ERR_GATE, "--fail-under: there are no %s to count", unit),
		        "Check the filters and the ignore file.");
	double percent = shares_percent(shares);
	if (percent >= least_percent)
		return NULL;
	// Rounded down, so that it never reads as if it had been enough.
	return error_hint(error_new(ERR_GATE, "%.2f%% of %s ran, which is under %g%%",
	                            floor(percent * 100) / 100, unit, least_percent),
	                  "`sledmap coverage --by file` shows where the rest is.");
}

static struct error *run_coverage(struct context *context)
{
	double least_percent = -1;
	TRY(option_percent(&context->arguments, "fail-under", 100, &least_percent));
	TRY(check_options(context));
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 0, &selection));
	SCOPED(function_list_free) struct function_list list = { 0 };
	TRY(function_list_build(&selection, &context->filter, &list));

	struct tally total = tally_of(&list);
	SCOPED(text_free) struct text summary = { 0 };
	add_summary(&summary, &total);
	if (output_takes_rows(&context->output))
		TRY(write_rows(context, &list, summary.data));
	else if (output_is(&context->output, "html"))
		TRY(write_html(context, &selection, &list, summary.data));
	else
		write_hits(context, &list);
	note_evidence(&selection);
	note_left_out(&list);
	if (least_percent < 0)
		return NULL;
	return check_gate(&total, option_given(&context->arguments, "bytes"), least_percent);
}

const struct command command_coverage = {
	.name = "coverage",
	.operands = "[BINARY...]",
	.summary = "Count what ran, as a table, lcov, Cobertura or an HTML report",
	.description =
	        "Counts the functions of each status, and the percentage that ran. Several binaries "
	        "count as their union: a function that they share counts once, and ran if it ran in "
	        "any.\n\n"
	        "lcov and Cobertura know only hit and missed, so they leave out functions that are "
	        "maybe-ran or unobserved, unless --undecided says how to count them.\n\n"
	        "The HTML report is one file that works offline. It holds the source files that can "
	        "be found, unless --no-source is given.",
	.examples = "# Where is the code that did not run?\n"
	            "sledmap coverage --by file --sort never_ran\n"
	            "# Gate a build\n"
	            "sledmap coverage tag:nightly --fail-under 50\n"
	            "# A report to open in a browser, of a binary built elsewhere\n"
	            "sledmap coverage --format html --path-map /build=. -o coverage.html",
	.options = options,
	.shared = TAKES_QUERY,
	.formats = "lcov|cobertura|html",
	.access = STORE_READ,
	.run = run_coverage,
};
