#include "db/base/note.h"
#include "db/maintenance/maintenance.h"
#include "db/records/ticks.h"
#include "db/system/clock.h"
#include "query/analysis/selection/selector.h"
#include "query/cli/command.h"
#include "query/output/text/units.h"

static const struct option_spec options[] = {
	{ "binary", "BINARY", "Remove this binary, or those of tag:NAME; repeatable" },
	{ "run", "ID", "Remove this run, or those of tag:NAME; repeatable" },
	{ "older-than", "AGE", "Only what was added longer ago, such as 36h, 90d or 2w" },
	{ "unused", NULL, "Remove the binaries that are left without runs" },
	{ "force", NULL, "Remove a binary's runs with it" },
	{ "dry-run", NULL, "List what would go, and change nothing", 'n' },
	{ 0 },
};

static const struct column columns[] = {
	{ "kind", COL_WORD },
	{ "id", COL_HASH },
	{ "name", COL_PATH },
	{ "tags", COL_LIST, SHOW_IF_KNOWN },
	{ 0 },
};

// The second, since 1970, that what is removed must not be later than.
static struct error *read_cutoff(const struct arguments *arguments, int64_t *cutoff)
{
	int64_t age = -1;
	TRY(option_duration(arguments, "older-than", 0, &age));
	*cutoff = age < 0 ? INT64_MAX : (clock_now() - age) / (int64_t)NS_PER_SECOND;
	return NULL;
}

static struct error *choose_runs(struct context *context, int64_t cutoff, struct removal *removal)
{
	SCOPED(vec_free) vec_string selectors = { 0 };
	SCOPED(run_list_free) run_list runs = { 0 };
	option_values(&context->arguments, "run", &selectors);
	if (!selectors.count &&
	    (cutoff == INT64_MAX || option_given(&context->arguments, "binary")))
		return NULL;
	TRY(store_list_runs(context->store, NULL, &runs));
	if (selectors.count)
		TRY(select_runs(&selectors, &runs));
	VEC_EACH (run, &runs)
		if (run->ingested_at / (int64_t)NS_PER_SECOND <= cutoff)
			VEC_PUSH(&removal->runs, run->id);
	return NULL;
}

static struct error *choose_binaries(struct context *context, int64_t cutoff,
                                     struct removal *removal)
{
	SCOPED(vec_free) vec_string selectors = { 0 };
	SCOPED(vec_free) vec_u32 rows = { 0 };
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	option_values(&context->arguments, "binary", &selectors);
	TRY(store_list_binaries(context->store, &catalog));
	VEC_EACH (selector, &selectors)
		TRY(select_binaries(context->store, &catalog, *selector, &rows));
	VEC_EACH (row, &rows)
		if (catalog.items[*row].indexed_at <= cutoff)
			VEC_PUSH(&removal->binaries, catalog.items[*row].sha256);
	VEC_EACH (binary, &catalog)
		if (option_given(&context->arguments, "unused") && binary->indexed_at <= cutoff)
			VEC_PUSH(&removal->unused_binaries, binary->sha256);
	return NULL;
}

static void add_row(struct rows *rows, const char *kind, const uint8_t *id, size_t id_size,
                    const char *name, const vec_string *tags)
{
	char digits[SHA256_HEX_SIZE];
	hex_encode(id, id_size, digits);
	rows_add(rows, (struct cell[]){ cell_text(kind), cell_text(digits), cell_text(name),
	                                cell_list(tags->items, tags->count) });
}

static void add_rows(struct rows *rows, const struct removal *removal)
{
	VEC_EACH (binary, &removal->removed_binaries)
		add_row(rows, "binary", binary->sha256.bytes, SHA256_SIZE, binary_path(binary),
		        &binary->tags);
	VEC_EACH (run, &removal->removed_runs)
		add_row(rows, "run", run->id.bytes, RUN_ID_SIZE, run->source, &run->tags);
}

static void summarise(const struct removal *removal)
{
	size_t binaries = removal->removed_binaries.count, runs = removal->removed_runs.count;
	size_t kept = removal->unbound_runs.count;
	remark("%s %s binar%s and %s run%s", removal->dry_run ? "would remove" : "removed",
	       figure_count(binaries).text, binaries == 1 ? "y" : "ies", figure_count(runs).text,
	       plural(runs));
	if (kept)
		note("%s run%s kept for the sake of other binaries", figure_count(kept).text,
		     kept == 1 ? " is" : "s are");
	if ((binaries || runs) && !removal->dry_run)
		note("the store reuses the space; `sledmap compact` gives it back");
}

static struct error *remove_chosen(struct context *context)
{
	const struct arguments *arguments = &context->arguments;
	if (!option_given(arguments, "binary") && !option_given(arguments, "run") &&
	    !option_given(arguments, "older-than") && !option_given(arguments, "unused"))
		return error_hint(error_new(ERR_USAGE, "nothing was chosen for removal"),
		                  "Give --binary, --run, --older-than or --unused.");
	SCOPED(removal_free)
	struct removal removal = { .force = option_given(arguments, "force"),
		                   .dry_run = option_given(arguments, "dry-run") };
	int64_t cutoff;
	struct rows *rows;
	TRY(read_cutoff(arguments, &cutoff));
	TRY(choose_runs(context, cutoff, &removal));
	TRY(choose_binaries(context, cutoff, &removal));
	TRY(rows_begin(&context->output, columns, &rows)); // first, since it may refuse --sort
	struct error *err = store_remove(context->store, &removal);
	if (!err)
		add_rows(rows, &removal);
	rows_end(rows, NULL);
	if (!err)
		summarise(&removal);
	return err;
}

const struct command command_remove = {
	.name = "remove",
	.summary = "Drop runs or binaries from the store",
	.description =
	        "Removes all that the options choose, or nothing, and lists it. --older-than "
	        "narrows the other options; without --run or --binary it chooses every run of "
	        "that age.\n\n"
	        "A binary that has runs needs --force. A run that is also bound to another of "
	        "your binaries then stays, as evidence about that one.\n\n"
	        "A function that only a removed run saw will show as never-ran.",
	.examples = "sledmap remove --run tag:nightly --older-than 30d\n"
	            "sledmap remove --binary tag:v1 --force --dry-run\n"
	            "# Old runs, and the old builds that are then left without any\n"
	            "sledmap remove --older-than 90d --unused",
	.options = options,
	.shared = TAKES_OUTPUT,
	.no_operands = true,
	.access = STORE_UPDATE,
	.run = remove_chosen,
};
