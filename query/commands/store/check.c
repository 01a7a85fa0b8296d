#include "db/base/note.h"
#include "db/maintenance/maintenance.h"
#include "query/cli/command.h"
#include "query/output/text/units.h"

static const struct column columns[] = {
	{ "kind", COL_WORD },
	{ "id", COL_HASH, SHOW_IF_KNOWN },
	{ "name", COL_PATH, SHOW_IF_KNOWN },
	{ "problem", COL_TEXT },
	{ 0 },
};

static struct error *check(struct context *context)
{
	const char *directory = store_directory(context->store);
	SCOPED(problems_free) struct problems problems = { 0 };
	struct store_totals totals;
	struct rows *rows;
	TRY(store_check(context->store, &problems, &totals));
	TRY(rows_begin(&context->output, columns, &rows));
	VEC_EACH (problem, &problems.list)
		rows_add(rows,
		         (struct cell[]){ cell_text(problem->kind), cell_text(problem->id),
		                          cell_text(problem->name), cell_text(problem->text) });
	rows_end(rows, NULL);
	if (problems.list.count)
		return error_hint(
		        error_new(ERR_GATE, "%s: the store is damaged", directory),
		        "`sledmap --db NEW merge --salvage %s` saves what is sound in a new store.\n"
		        "Then index and ingest again what was lost: without its runs, a function that ran "
		        "can show as never-ran.",
		        directory);
	remark("%s is sound: %s binar%s and %s run%s in %s", directory,
	       figure_count(totals.binaries).text, totals.binaries == 1 ? "y" : "ies",
	       figure_count(totals.runs).text, plural(totals.runs),
	       figure_bytes(totals.bytes).text);
	return NULL;
}

const struct command command_check = {
	.name = "check",
	.summary = "Verify the store",
	.description = "Reads the whole store, and verifies every checksum and cross-reference. It "
	               "lists each damaged binary or run, says how to recover, and then exits with "
	               "status 1. It changes nothing, and may run beside other commands.",
	.examples = "sledmap check\n"
	            "# The damaged items, for a script\n"
	            "sledmap check --format json",
	.shared = TAKES_OUTPUT,
	.no_operands = true,
	.access = STORE_INSPECT,
	.run = check,
};
