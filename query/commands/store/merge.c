#include "db/base/note.h"
#include "db/maintenance/maintenance.h"
#include "query/cli/command.h"
#include "query/output/text/units.h"

static const struct option_spec options[] = {
	{ "salvage", NULL, "Take what is sound from a damaged store, and list the rest" },
	{ 0 },
};

static struct error *merge_one(struct context *context, const char *directory,
                               struct merge_counts *counts)
{
	SCOPED(problems_free) struct problems left_out = { 0 };
	bool salvage = option_given(&context->arguments, "salvage");
	TRY(store_merge(context->store, directory, salvage ? &left_out : NULL, counts));
	VEC_EACH (problem, &left_out.list)
		warning("%s: %s", problem->name ? problem->name : directory, problem->text);
	if (!left_out.list.count)
		return NULL;
	return error_hint(
	        error_new(ERR_INPUT, "%s: only what is sound was merged", directory),
	        "Index the lost binaries and run this again, to save their runs. Then ingest the lost "
	        "runs:\nwithout them, a function that ran can show as never-ran.");
}

static void summarise(const char *kind, const uint64_t *counts)
{
	remark("%s: %s added, %s updated, %s already there", kind,
	       figure_count(counts[PUT_ADDED]).text, figure_count(counts[PUT_REPLACED]).text,
	       figure_count(counts[PUT_KNOWN]).text);
}

static struct error *merge(struct context *context)
{
	struct merge_counts counts = { 0 };
	VEC_EACH (directory, &context->arguments.operands) {
		struct error *err = merge_one(context, *directory, &counts);
		if (err && err->kind != ERR_INPUT)
			return err;
		if (err)
			context->exit_status = error_report(err);
	}
	summarise("binaries", counts.binaries);
	summarise("runs", counts.runs);
	return NULL;
}

const struct command command_merge = {
	.name = "merge",
	.operands = "STORE...",
	.summary = "Add other stores to this one",
	.description =
	        "Copies the binaries and runs of each STORE, a directory that was given to "
	        "--db. The answers are then those of one store that did all the work, in "
	        "whatever order and however often the stores are merged. Paths and tags add "
	        "up; of two indexes of a binary, the one with more debug info stays, or else that of the newer analysis.\n\n"
	        "If it is interrupted, run it again.",
	.examples = "# A backup, which the same command brings up to date\n"
	            "sledmap --db backup merge .sledmap\n"
	            "# Index a release in four parts, each with a store of its own\n"
	            "parallel sledmap --db parts/{} index --shard {}/4 dist ::: 1 2 3 4\n"
	            "sledmap merge parts/*\n"
	            "# Save what is left of a damaged store\n"
	            "sledmap --db saved merge --salvage .sledmap",
	.options = options,
	.least_operands = 1,
	.operands_are_stores = true,
	.access = STORE_CREATE,
	.run = merge,
};
