#include "db/base/note.h"
#include "query/cli/command.h"
#include "query/cli/date_rows.h"
#include "query/cli/function_rows.h"
#include "query/cli/line_notes.h"
#include "query/cli/list_notes.h"
#include "query/output/text/units.h"

enum { WATCHED_SINCE = 7, LAST_SEEN }; // columns

static void add_line(struct rows *rows, const char *path, const struct listed_line *line,
                     struct dates dates)
{
	struct figure watched_since, last_seen;
	const char *evidence[4];
	rows_add(rows,
	         (struct cell[]){
	                 cell_text(path),
	                 cell_number(line->line),
	                 cell_text(status_name(line->verdict.status)),
	                 cell_text(doubt_name(line->verdict.doubt)),
	                 cell_number(line->blocks),
	                 cell_number(line->blocks_ran),
	                 cell_list(evidence, evidence_names(line->verdict.evidence, evidence)),
	                 cell_date(&watched_since, dates.watched_since),
	                 cell_date(&last_seen, dates.last_seen),
	         });
}

// `dates` is empty if nothing wants them.
static void add_lines(struct rows *rows, const struct counted *counted, const dates_list *dates,
                      unsigned statuses, uint64_t counts[STATUS_COUNT])
{
	int64_t cutoff = counted->functions.filter->unseen_since;
	size_t row = 0;
	VEC_EACH (file, &counted_lines(counted)->files) {
		VEC_EACH (line, &file->lines) {
			struct dates own = dates_shown(dates, row++);
			if ((statuses && !(statuses >> line->verdict.status & 1)) ||
			    (cutoff && !dates_show_unseen(&own, cutoff)))
				continue;
			counts[line->verdict.status]++;
			add_line(rows, file->path, line, own);
		}
	}
}

static struct error *print_lines(struct output *output, const struct counted *counted,
                                 unsigned statuses)
{
	const struct column columns[] = {
		{ "file", COL_PATH },
		{ "line", COL_ORDINAL },
		{ "status", COL_WORD },
		{ "doubt", COL_WORD, SHOW_IF_KNOWN },
		{ "blocks", COL_COUNT },
		{ "blocks_ran", COL_COUNT },
		{ "evidence", COL_LIST, SHOW_DATA },
		[WATCHED_SINCE] = { "watched_since", COL_WORD, dates_show(&counted->functions) },
		[LAST_SEEN] = { "last_seen", COL_WORD, dates_show(&counted->functions) },
		{ 0 },
	};
	struct rows *rows;
	TRY(rows_begin(output, columns, &rows));
	SCOPED(vec_free) dates_list dates = { 0 };
	struct error *err =
	        rows_want(rows, WATCHED_SINCE) || rows_want(rows, LAST_SEEN)
	                ? date_lines(&counted->functions, counted_lines(counted), &dates)
	                : NULL;
	uint64_t counts[STATUS_COUNT] = { 0 };
	if (!err)
		add_lines(rows, counted, &dates, statuses, counts);
	SCOPED(text_free) struct text summary = { 0 };
	add_status_counts(&summary, "line", counts);
	rows_end(rows, err ? NULL : summary.data);
	return err;
}

static struct error *run_lines(struct context *context)
{
	// --status chooses among lines, whatever the status of their functions.
	unsigned statuses = context->filter.statuses;
	context->filter.statuses = 0;
	TRY(option_unseen_for(&context->arguments, &context->filter));
	const char *diff = option_value(&context->arguments, "changed");
	SCOPED(patch_free) struct patch patch = { 0 };
	if (diff)
		TRY(patch_read(diff, &patch));
	SCOPED(selection_close) struct selection selection = { 0 };
	TRY(context_select(context, 0, &selection));
	SCOPED(counted_free) struct counted counted = { 0 };
	TRY(counted_build(&selection, &context->filter, diff ? &patch : NULL, COUNTED_LINES,
	                  &counted));
	TRY(print_lines(&context->output, &counted, statuses));
	note_time_unwatched(&counted.functions);
	note_left_out(&counted.functions);
	note_lines(&counted);
	note_evidence(&selection);
	return NULL;
}

static const struct option_spec options[] = {
	{ "changed", "DIFF",
	  "Only the lines that a unified diff adds or changes; - is standard input" },
	{ "unseen-for", "DURATION",
	  "Only lines that have been watched for that long, such as 90d, and not seen in that time" },
	{ 0 },
};

const struct command command_lines = {
	.name = "lines",
	.operands = "[BINARY...]",
	.summary = "List source lines with their status",
	.description =
	        "Lists every source line that has code, with the same five statuses as functions. A "
	        "line ran if it ran in any inlined copy, template instance, binary or run. It ran "
	        "only in part if blocks_ran is less than blocks.\n\n"
	        "Only `sledmap record`, in its default mode, watches every line. perf samples and "
	        "XRay logs show that some lines ran, and leave the rest of a function that ran "
	        "maybe-ran.",
	.examples = "sledmap lines --file src/parse.c\n"
	            "sledmap lines --status never-ran --name parse_header",
	.options = options,
	.shared = TAKES_QUERY | TAKES_REACH,
	.run = run_lines,
};
