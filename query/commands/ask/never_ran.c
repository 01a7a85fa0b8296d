#include "db/base/note.h"
#include "query/cli/command.h"
#include "query/cli/function_rows.h"
#include "query/cli/list_notes.h"
#include "query/commands/ask/never_ran_groups.h"
#include "query/output/text/units.h"

static void add_summary(struct text *out, const struct function_list *list, bool with_size)
{
	uint64_t judged = 0, bytes = 0, runs = list->selection->runs.count;
	for (size_t status = 0; status < STATUS_COUNT; status++)
		judged += list->totals[status];
	VEC_EACH (row, &list->functions)
		bytes += row->size;
	text_format(out, "%s of %s function%s never ran in %s run%s",
	            figure_count(list->functions.count).text, figure_count(judged).text,
	            plural(judged), figure_count(runs).text, plural(runs));
	if (bytes && with_size)
		text_format(out, " (%s of code)", figure_bytes(bytes).text);
}

static struct error *run_never_ran(struct context *context)
{
	struct filter *filter = &context->filter;
	if (filter->statuses && !(filter->statuses >> STATUS_NEVER_RAN & 1))
		return error_hint(error_new(ERR_USAGE, "never-ran lists only that status"),
		                  "`sledmap functions --status LIST` lists the others.");
	filter->statuses = 1U << STATUS_NEVER_RAN;

	SCOPED(selection_close) struct selection selection = { 0 };
	SCOPED(function_list_free) struct function_list list = { 0 };
	SCOPED(text_free) struct text summary = { 0 };
	TRY(context_select(context, 0, &selection));
	TRY(function_list_build_with_reach(&selection, filter, &list));
	// A group's size also counts inlined code, so a total of the bodies would not fit it.
	bool grouped = option_given(&context->arguments, "groups");
	add_summary(&summary, &list, !grouped);
	if (grouped)
		TRY(never_ran_groups_print(&context->output, &list, summary.data));
	else
		TRY(function_rows_print(&context->output, &list, TABLE_FORM | TABLE_REACH,
		                        summary.data));
	note_undecided(&list);
	note_left_out(&list);
	note_evidence(&selection);
	return NULL;
}

static const struct option_spec options[] = {
	{ "groups", NULL,
	  "A row for each set of functions that can be deleted together, largest first" },
	{ 0 },
};

const struct command command_never_ran = {
	.name = "never-ran",
	.operands = "[BINARY...]",
	.summary = "List the functions that never ran",
	.description =
	        "Lists a function only if complete runs watched every piece of its code, "
	        "inlined copies included, and no selected run saw any. With several binaries, "
	        "that must hold in each one that has the function. A note counts the functions "
	        "that the evidence leaves undecided.\n\n"
	        "The answer is about the selected runs. Other input may run these functions, "
	        "and code that the optimiser removed without a trace cannot be listed at all.",
	.examples = "sledmap never-ran\n"
	            "sledmap never-ran build/app --file 'src/*' --rollup\n"
	            "# What to delete first, and what nothing can reach at all\n"
	            "sledmap never-ran --groups --limit 10\n"
	            "sledmap never-ran --reach unreachable\n"
	            "# Unseen in all three releases, largest first\n"
	            "sledmap never-ran tag:v1 tag:v2 tag:v3 --sort size",
	.options = options,
	.shared = TAKES_QUERY | TAKES_REACH,
	.run = run_never_ran,
};
