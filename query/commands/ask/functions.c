#include "db/base/note.h"
#include "query/cli/command.h"
#include "query/cli/date_rows.h"
#include "query/cli/function_rows.h"
#include "query/cli/list_notes.h"
#include "query/output/text/units.h"

static bool is_unfired(const struct listed_function *row)
{
	return row->instrumented && !row->sleds_fired;
}

static void add_summary(struct text *out, const struct function_list *list)
{
	uint64_t counts[STATUS_COUNT] = { 0 };
	VEC_EACH (row, &list->functions)
		counts[row->verdict.status]++;
	add_status_counts(out, "function", counts);
}

static struct error *run_functions(struct context *context)
{
	SCOPED(selection_close) struct selection selection = { 0 };
	SCOPED(function_list_free) struct function_list list = { 0 };
	SCOPED(text_free) struct text summary = { 0 };
	bool unfired = option_given(&context->arguments, "unfired");
	TRY(option_unseen_for(&context->arguments, &context->filter));
	TRY(context_select(context, 0, &selection));
	TRY(function_list_build_where(&selection, &context->filter, unfired ? is_unfired : NULL,
	                              &list));
	TRY(keep_unseen_functions(&list));
	add_summary(&summary, &list);
	TRY(function_rows_print(&context->output, &list, TABLE_STATUS | TABLE_FORM, summary.data));
	note_time_unwatched(&list);
	note_left_out(&list);
	note_evidence(&selection);
	return NULL;
}

static const struct option_spec options[] = {
	{ "unfired", NULL, "Only functions whose sleds never fired, whatever their status" },
	{ "unseen-for", "DURATION",
	  "Only functions that have been watched for that long, such as 90d, and not seen in that time" },
	{ 0 },
};

const struct command command_functions = {
	.name = "functions",
	.operands = "[BINARY...]",
	.summary = "List functions with their form and status",
	.description =
	        "Lists every function that has a body or an inlined copy, by file and line.\n\n"
	        "The status is the first that holds. ran: it was seen, or proved to have run. "
	        "maybe-ran: something that ran may have run it. unobserved: no selected run "
	        "watched some of its code. not-seen: it stayed silent, but that proves too "
	        "little. never-ran: complete runs watched all of its code and saw none of it.",
	.examples = "sledmap functions build/app\n"
	            "sledmap functions --status maybe-ran,not-seen --file 'src/*'\n"
	            "sledmap functions --rollup --format csv -o functions.csv",
	.options = options,
	.shared = TAKES_QUERY | TAKES_REACH,
	.run = run_functions,
};
