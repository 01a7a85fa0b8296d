#include "db/base/note.h"
#include "indexer/batch/batch.h"
#include "indexer/batch/source_amend.h"
#include "indexer/files/debug/debug_server.h"
#include "query/analysis/selection/selector.h"
#include "query/cli/command.h"
#include "query/commands/store/index_report.h"

#include <sys/stat.h>
#include <unistd.h>

static const struct option_spec options[] = {
	{ "tag", "NAME", "Tag the binaries, such as with their release; repeatable" },
	{ "debug-dir", "DIR", "Also look for debug files in this tree; repeatable" },
	{ "debuginfod", NULL, "Fetch missing debug files from the servers in $DEBUGINFOD_URLS" },
	{ "stale", NULL, "Also bring every stale index up to date, from where its binary was" },
	{ "shard", "I/N", "Index only part I of N; the parts are the same on every machine" },
	{ 0 },
};

static void options_free(struct batch_options *wanted)
{
	vec_free(&wanted->index.tags);
	vec_free(&wanted->index.debug_directories);
}

static struct error *read_shard(const char *value, struct batch_options *wanted)
{
	if (!value)
		return NULL;
	SCOPED(free_string) char *part = xstrdup(value);
	char *parts = strchr(part, '/');
	if (parts)
		*parts++ = 0;
	if (parts && parse_decimal(part, &wanted->shard) && parse_decimal(parts, &wanted->shards) &&
	    wanted->shards && wanted->shard <= wanted->shards)
		return NULL;
	return error_hint(error_new(ERR_USAGE, "--shard %s: this is not part I of N", value),
	                  "For three machines, give them 1/3, 2/3 and 3/3.");
}

static struct error *read_options(const struct arguments *arguments, struct batch_options *wanted)
{
	TRY(option_tags(arguments, &wanted->index.tags));
	TRY(read_shard(option_value(arguments, "shard"), wanted));
	option_values(arguments, "debug-dir", &wanted->index.debug_directories);
	VEC_EACH (directory, &wanted->index.debug_directories) {
		struct stat status;
		if (stat(*directory, &status) || !S_ISDIR(status.st_mode))
			return error_hint(
			        error_new(ERR_USAGE, "--debug-dir %s: no such directory",
			                  *directory),
			        "Name a tree of debug files. A single one can be given as a PATH.");
	}
	wanted->refresh_stale = option_given(arguments, "stale");
	wanted->index.debuginfod = option_given(arguments, "debuginfod");
	return wanted->index.debuginfod ? debug_server_load() : NULL;
}

// Adds source to the stored binaries that `selector` names, or with NULL to all of them.
static struct error *add_source(struct store *store, const char *selector)
{
	SCOPED(binary_list_free) binary_list catalog = { 0 };
	SCOPED(vec_free) vec_u32 rows = { 0 };
	TRY(store_list_binaries(store, &catalog));
	if (selector)
		TRY(select_binaries(store, &catalog, selector, &rows));
	else if (!catalog.count)
		return error_new(ERR_USAGE, "index needs PATH...");
	for (uint32_t row = 0; !selector && row < catalog.count; row++)
		VEC_PUSH(&rows, row);
	VEC_EACH (row, &rows)
		TRY(source_amend(store, &catalog.items[*row].sha256));
	return NULL;
}

// With a place for source, an operand that is no file names a stored binary. The rest are `paths`.
static struct error *sort_operands(struct context *context, vec_string *paths)
{
	const vec_string *operands = &context->arguments.operands;
	if (!operands->count && !option_given(&context->arguments, "stale"))
		return source_places_given() ? add_source(context->store, NULL)
		                             : error_new(ERR_USAGE, "index needs PATH...");
	VEC_EACH (operand, operands)
		if (source_places_given() && access(*operand, F_OK) != 0)
			TRY(add_source(context->store, *operand));
		else
			VEC_PUSH(paths, *operand);
	return NULL;
}

static struct error *run_index(struct context *context)
{
	SCOPED(options_free) struct batch_options wanted = { .show_progress = index_show_progress };
	TRY(read_options(&context->arguments, &wanted));
	SCOPED(vec_free) vec_string paths = { 0 };
	TRY(sort_operands(context, &paths));
	if (!paths.count && !wanted.refresh_stale)
		return NULL;
	SCOPED(batch_free) struct batch batch = { 0 };
	struct error *err = batch_run(context->store, &paths, &wanted, &batch);
	note_progress(NULL);
	TRY(err);
	return index_report(context, &batch);
}

const struct command command_index = {
	.name = "index",
	.operands = "PATH...",
	.summary = "Index binaries, release trees, packages and images",
	.description =
	        "Reads each ELF program and shared library into the store, going down through "
	        "directories, .deb and .rpm packages, tarballs, zip files, saved container images "
	        "and OCI layouts. Other files in them are passed over. A broken file is named, "
	        "and does not stop the rest.\n\n"
	        "A binary is named by its SHA-256, so known content only gains the new path and "
	        "tags. A file that is unchanged since the last time is not read again, unless its index is stale.\n\n"
	        "Separate debug files are found by build id and by .gnu_debuglink: beside the "
	        "binary, under --debug-dir and /usr/lib/debug, and among the files of this or an "
	        "earlier batch. One that arrives later upgrades its binary, whose runs are kept.\n\n"
	        "Source is read too, since it proves which functions never ran. With --source-dir "
	        "or --path-map it is added to a known binary, even one that is gone: name it as a "
	        "query would, or name nothing for all.\n\n"
	        "With --format or -o, there is also a row for each file, saying what became of it.",
	.examples = "sledmap index build/app\n"
	            "# A release, with its debug files kept elsewhere\n"
	            "sledmap index --tag v2.1 --debug-dir symbols/ dist/\n"
	            "# A package and its debug package, as they are\n"
	            "sledmap index server_1.2.deb server-dbgsym_1.2.deb\n"
	            "# The second of four machines; `sledmap merge` joins their stores\n"
	            "sledmap --db part2 index --shard 2/4 dist/",
	.options = options,
	.shared = TAKES_SOURCE | TAKES_JOBS | TAKES_OUTPUT,
	.access = STORE_CREATE,
	.run = run_index,
};
