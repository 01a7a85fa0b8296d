#include "query/analysis/coverage/coverage.h"

#include "db/base/note.h"
#include "query/cli/command.h"
#include "query/cli/line_notes.h"
#include "query/cli/list_notes.h"
#include "query/cli/percent.h"
#include "query/output/coverage/cobertura.h"
#include "query/output/coverage/lcov.h"
#include "query/output/coverage/markdown.h"
#include "query/output/coverage/sonar.h"
#include "query/output/html/html.h"
#include "query/output/text/units.h"

#include <math.h>

static const struct option_spec options[] = {
	{ "by", "total|binary|dir|file", "A row for each of these (default total)" },
	{ "lines", NULL, "Show, and gate on, source lines instead of functions" },
	{ "changed", "DIFF",
	  "Only the lines that a unified diff adds or changes; - is standard input" },
	{ "bytes", NULL, "Show, and gate on, bytes of code instead of functions" },
	{ "fail-under", "PERCENT", "Exit 1 if less than this ran, in all" },
	{ "undecided", "omit|hit|missed",
	  "How exports (default omit) and a gate on lines (default missed) count maybe-ran and unobserved" },
	{ "title", "TEXT", "The heading of an HTML report" },
	{ "no-source", NULL, "Keep source code out of an HTML report" },
	{ 0 },
};

enum counting_unit { UNIT_FUNCTIONS, UNIT_BYTES, UNIT_LINES, UNIT_COUNT };

// A sum, an amount for each status, and the percentage, in each unit.
enum { SHARE_COLUMNS = STATUS_COUNT + 2, COLUMN_COUNT = 1 + UNIT_COUNT * SHARE_COLUMNS };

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
	{ "lines", COL_COUNT },
	{ "lines_ran", COL_COUNT },
	{ "lines_maybe_ran", COL_COUNT },
	{ "lines_unobserved", COL_COUNT },
	{ "lines_not_seen", COL_COUNT },
	{ "lines_never_ran", COL_COUNT },
	{ "percent_lines", COL_PERCENT },
};

static const char *const groupings[] = { "total", "binary", "dir", "file" };
static const char *const treatments[] = { "omit", "hit", "missed" };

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

static enum counting_unit unit_of(const struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	if (option_given(arguments, "lines") || option_given(arguments, "changed"))
		return UNIT_LINES;
	return option_given(arguments, "bytes") ? UNIT_BYTES : UNIT_FUNCTIONS;
}

static void fill_shares(struct cell *cells, const struct shares *shares, bool has_percent)
{
	uint64_t sum = shares_sum(shares);
	cells[0] = cell_number(sum);
	for (unsigned status = 0; status < STATUS_COUNT; status++)
		cells[1 + status] = cell_number(shares->of[status]);
	cells[1 + STATUS_COUNT] =
	        sum && has_percent ? cell_real(shares_percent(shares)) : CELL_NULL;
}

static void add_summary(struct text *summary, const struct counted *counted,
                        enum counting_unit unit)
{
	struct tally total = counted_tally(counted);
	uint64_t functions = shares_sum(&total.functions), lines = shares_sum(&total.lines);
	if (unit != UNIT_LINES)
		text_format(summary, "%s of %s function%s ran, holding %s of %s of code",
		            figure_count(total.functions.of[STATUS_RAN]).text,
		            figure_count(functions).text, plural(functions),
		            figure_bytes(total.bytes.of[STATUS_RAN]).text,
		            figure_bytes(shares_sum(&total.bytes)).text);
	else if (counted->patch && !lines)
		text_add(summary, "No changed line has code");
	else
		text_format(summary, "%s%s of %s %sline%s ran",
		            total.lines_measured ? "" : "At least ",
		            figure_count(total.lines.of[STATUS_RAN]).text, figure_count(lines).text,
		            counted->patch ? "changed " : "", plural(lines));
}

static struct error *write_rows(struct context *context, const struct counted *counted)
{
	SCOPED(coverage_free) struct coverage coverage = { 0 };
	TRY(coverage_group(counted, choice_of(&context->arguments, "by", groupings), &coverage));

	struct column columns[COLUMN_COUNT + 1];
	memcpy(columns, all_columns, sizeof columns);
	for (size_t i = 1; i < COLUMN_COUNT; i++) {
		if ((i - 1) / SHARE_COLUMNS != unit_of(context))
			columns[i].show = SHOW_DATA;
		// A table has one unit, which only the heading of the sum needs to name.
		size_t share = (i - 1) % SHARE_COLUMNS;
		if (share)
			columns[i].heading = all_columns[1 + share].name;
	}

	struct rows *rows;
	TRY(rows_begin(&context->output, columns, &rows));
	VEC_EACH (group, &coverage.groups) {
		const struct tally *tally = &group->tally;
		// Functions without debug info are a group that has no line to show.
		if (unit_of(context) == UNIT_LINES && !group->name && !shares_sum(&tally->lines) &&
		    coverage.groups.count > 1)
			continue;
		struct cell cells[COLUMN_COUNT] = { cell_text(group->name) };
		fill_shares(&cells[1 + UNIT_FUNCTIONS * SHARE_COLUMNS], &tally->functions, true);
		fill_shares(&cells[1 + UNIT_BYTES * SHARE_COLUMNS], &tally->bytes, true);
		fill_shares(&cells[1 + UNIT_LINES * SHARE_COLUMNS], &tally->lines,
		            tally->lines_measured);
		rows_add(rows, cells);
	}
	rows_end(rows, NULL);
	return NULL;
}

static struct error *write_markdown(struct context *context, const struct counted *counted)
{
	const struct arguments *arguments = &context->arguments;
	SCOPED(coverage_free) struct coverage coverage = { 0 };
	TRY(coverage_group(counted,
	                   option_given(arguments, "by") ? choice_of(arguments, "by", groupings)
	                                                 : BY_FILE,
	                   &coverage));
	bool of_lines = counted->all_lines.measured;
	SCOPED(text_free) struct text summary = { 0 };
	add_summary(&summary, counted, of_lines ? UNIT_LINES : UNIT_FUNCTIONS);
	markdown_write(&context->output, counted, &coverage, of_lines, summary.data);
	return NULL;
}

static void note_undecided_hits(uint64_t count, const char *noun, enum undecided undecided)
{
	if (count && undecided == UNDECIDED_OMIT)
		note("left out %s maybe-ran or unobserved %s%s; --undecided hit or "
		     "--undecided missed counts them",
		     figure_count(count).text, noun, plural(count));
	else if (count)
		note("counted %s maybe-ran or unobserved %s%s as %s", figure_count(count).text,
		     noun, plural(count), treatments[undecided]);
}

static void write_hits(struct context *context, const struct counted *counted)
{
	struct output *output = &context->output;
	enum undecided undecided = choice_of(&context->arguments, "undecided", treatments);
	SCOPED(hits_free) struct hits hits = { 0 };
	hits_gather(counted, undecided, &hits);
	if (output_is(output, "lcov2"))
		hits_fit_extents(&hits);
	bool has_functions = !output_is(output, "sonar");
	if (!has_functions)
		sonar_write(output, &hits);
	else if (output_is(output, "cobertura"))
		cobertura_write(output, &hits);
	else
		lcov_write(output, &hits, output_is(output, "lcov2"));

	note_undecided_hits(has_functions ? hits.undecided_functions : 0, "function", undecided);
	note_undecided_hits(hits.undecided_lines, "line", undecided);
	if (hits.unmeasured_lines)
		note("left out %s line%s of binaries whose lines no run watched. genhtml needs lines; "
		     "--undecided missed writes those that are known to have run as hit",
		     figure_count(hits.unmeasured_lines).text, plural(hits.unmeasured_lines));
	if (hits.unfit)
		note("left out %s function%s whose lines have another status, as those of a closure "
		     "may, which lcov 2 refuses",
		     figure_count(hits.unfit).text, plural(hits.unfit));
	if (has_functions && hits.unplaced)
		note("left out %s function%s with no source line, which this format needs",
		     figure_count(hits.unplaced).text, plural(hits.unplaced));
}

static struct error *write_html(struct context *context, struct selection *selection,
                                const struct counted *counted)
{
	struct html_options wanted = { option_value(&context->arguments, "title"),
		                       !option_given(&context->arguments, "no-source") };
	SCOPED(html_outcome_free) struct html_outcome outcome = { 0 };
	TRY(html_write(&context->output, selection, counted, &wanted, &outcome));
	for (enum shown_source state = SHOWN_NEWER; state < SHOWN_COUNT; state++) {
		uint32_t count = outcome.files[state].count;
		if (count)
			note("%s for %s file%s%s %s: %s",
			     shown_has_text(state) ? "lines may be off" : "no source",
			     figure_count(count).text, plural(count), count > 1 ? ", such as" : ",",
			     outcome.files[state].example, shown_trouble(state));
	}
	return NULL;
}

static struct error *check_options(const struct context *context)
{
	const struct output *output = &context->output;
	bool is_rows = output_takes_rows(output), is_html = output_is(output, "html");
	bool of_lines = unit_of(context) == UNIT_LINES;
	bool gates_lines = of_lines && option_given(&context->arguments, "fail-under");
	if (of_lines && option_given(&context->arguments, "bytes"))
		return error_new(ERR_USAGE, "--bytes cannot go with --lines or --changed");
	const struct {
		const char *name;
		bool applies;
	} uses[] = {
		{ "sort", is_rows },
		{ "limit", is_rows },
		{ "title", is_html },
		{ "no-source", is_html },
		{ "undecided",
		  gates_lines || (!is_rows && !is_html && !output_is(output, "markdown")) },
	};
	for (size_t i = 0; i < COUNT_OF(uses); i++)
		if (!uses[i].applies && option_given(&context->arguments, uses[i].name))
			return error_new(ERR_USAGE, "--%s does not apply to --format %s",
			                 uses[i].name, output->format);
	return NULL;
}

static struct error *check_gate(const struct context *context, const struct counted *counted,
                                double least_percent)
{
	struct tally total = counted_tally(counted);
	enum counting_unit unit = unit_of(context);
	const struct shares *shares =
	        (const struct shares *[]){ &total.functions, &total.bytes, &total.lines }[unit];
	const char *units = counted->patch
	                            ? "changed lines"
	                            : (const char *[]){ "functions", "bytes", "lines" }[unit];
	if (counted->sources.misplaced)
		return error_hint(
		        error_new(
		                ERR_GATE,
		                "--fail-under: the lines of the diff are not those of the %s that was compiled",
		                counted->sources.misplaced),
		        "Build and record the diff's new side, and run this in a checkout of it.");
	// A change to no code passes, but only if there was code to compare it with.
	if (counted->patch && !shares_sum(shares) && counted->all_lines.files.count)
		return NULL;
	if (!shares_sum(shares))
		return error_hint(
		        error_new(ERR_GATE, "--fail-under: there are no %s to count", units),
		        "Check the filters and the ignore file%s.",
		        unit == UNIT_LINES ? ", and build with -g" : "");
	if (unit == UNIT_LINES && !total.lines_measured)
		return error_hint(
		        error_new(ERR_GATE, "--fail-under: no selected run watched these lines"),
		        NO_LINES_REMEDY);
	bool chosen = unit == UNIT_LINES && option_given(&context->arguments, "undecided");
	double percent =
	        share_hit(shares, chosen ? choice_of(&context->arguments, "undecided", treatments)
	                                 : UNDECIDED_MISSED);
	if (percent >= least_percent)
		return NULL;
	// Rounded down, so that it never reads as if it had been enough.
	struct error *err = error_new(ERR_GATE, "%.2f%% of %s ran, which is under %g%%",
	                              floor(percent * 100) / 100, units, least_percent);
	if (counted->patch)
		return error_hint(
		        err, "Test the lines that are listed, or mark them with LCOV_EXCL_LINE.");
	return error_hint(err, "`sledmap coverage %s--by file` shows where the rest is.",
	                  unit == UNIT_LINES ? "--lines " : "");
}

// They follow a table, and go with the notes of any other format.
static void list_missed_changes(struct output *output, const struct counted *counted)
{
	SCOPED(text_free) struct text missed = { 0 };
	add_missed_changes(&missed, counted);
	if (missed.length && output_is(output, "table")) {
		output_write(output, "\n", 1);
		output_drain(output, &missed);
	}
	for (char *rest = missed.data, *line; (line = strsep(&rest, "\n")) && *line;)
		remark("%s", line);
}

static struct error *write_report(struct context *context, struct selection *selection,
                                  struct counted *counted)
{
	struct output *output = &context->output;
	bool is_html = output_is(output, "html");
	if (is_html) // it can show the whole as well as the change
		TRY(write_html(context, selection, counted));
	counted_narrow(counted);
	if (output_takes_rows(output))
		TRY(write_rows(context, counted));
	else if (output_is(output, "markdown"))
		TRY(write_markdown(context, counted));
	else if (!is_html)
		write_hits(context, counted);
	list_missed_changes(output, counted);
	output_flush(output);
	if (is_html || output_is(output, "table")) {
		SCOPED(text_free) struct text summary = { 0 };
		add_summary(&summary, counted, unit_of(context));
		remark("%s", summary.data);
	}
	return NULL;
}

static struct error *run_coverage(struct context *context)
{
	double least_percent = -1;
	TRY(option_percent(&context->arguments, "fail-under", 100, &least_percent));
	TRY(check_options(context));
	const char *diff = option_value(&context->arguments, "changed");
	SCOPED(patch_free) struct patch patch = { 0 };
	if (diff)
		TRY(patch_read(diff, &patch));
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 0, &selection));
	bool is_table = output_is(&context->output, "table"),
	     of_lines = unit_of(context) == UNIT_LINES;
	SCOPED(counted_free) struct counted counted = { 0 };
	enum counted_depth depth = output_is(&context->output, "html") ? COUNTED_REACH
	                           : of_lines || !is_table || context->output.sort
	                                   ? COUNTED_LINES
	                                   : COUNTED_FUNCTIONS;
	TRY(counted_build(&selection, &context->filter, diff ? &patch : NULL, depth, &counted));
	TRY(write_report(context, &selection, &counted));
	note_evidence(&selection);
	note_left_out(&counted.functions);
	if (of_lines)
		note_lines(&counted);
	return least_percent < 0 ? NULL : check_gate(context, &counted, least_percent);
}

const struct command command_coverage = {
	.name = "coverage",
	.operands = "[BINARY...]",
	.summary = "Count the functions and lines that ran, gate a build, or write a report",
	.description =
	        "Counts the functions or lines of each status, and the percentage that ran. Several binaries "
	        "count as their union: a function that they share counts once, and ran if it ran in "
	        "any.\n\n"
	        "With --changed it counts only the lines that a diff adds or changes, and lists those "
	        "that did not run. The binaries must be built from the diff's new side.\n\n"
	        "lcov, Cobertura and SonarQube know only hit and missed, so they leave out what is "
	        "maybe-ran or unobserved, unless --undecided says how to count it. lcov2 adds the "
	        "end lines of functions, which lcov 2 wants and lcov 1 misreads. markdown is a "
	        "summary for a pull request.\n\n"
	        "The HTML report is one file that works offline. It holds the source files that can "
	        "be found, unless --no-source is given.",
	.examples = "# Where is the code that did not run?\n"
	            "sledmap coverage --by file --sort never_ran\n"
	            "# Gate a build\n"
	            "sledmap coverage tag:nightly --fail-under 50\n"
	            "# Gate a pull request on the lines that it changes\n"
	            "git diff main...HEAD | sledmap coverage --changed - --fail-under 90\n"
	            "# A report to open in a browser, of a binary built elsewhere\n"
	            "sledmap coverage --format html --path-map /build=. -o coverage.html",
	.options = options,
	.shared = TAKES_SOURCE | TAKES_QUERY | TAKES_REACH,
	.formats = "lcov|lcov2|cobertura|sonar|markdown|html",
	.access = STORE_READ,
	.run = run_coverage,
};
