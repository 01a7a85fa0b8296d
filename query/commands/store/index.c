#include "db/base/note.h"
#include "indexer/batch/batch.h"
#include "indexer/files/debug/debug_server.h"
#include "query/cli/command.h"
#include "query/commands/store/index_report.h"

#include <sys/stat.h>

static const struct option_spec options[] = {
	{ "tag", "NAME", "Tag the binaries, such as with their release; repeatable" },
	{ "debug-dir", "DIR", "Also look for debug files in this tree; repeatable" },
	{ "debuginfod", NULL, "Fetch missing debug files from the servers in $DEBUGINFOD_URLS" },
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
	wanted->index.debuginfod = option_given(arguments, "debuginfod");
	return wanted->index.debuginfod ? debug_server_load() : NULL;
}

static struct error *run_index(struct context *context)
{
	SCOPED(options_free) struct batch_options wanted = { .show_progress = index_show_progress };
	TRY(read_options(&context->arguments, &wanted));
	SCOPED(batch_free) struct batch batch = { 0 };
	struct error *err =
	        batch_run(context->store, &context->arguments.operands, &wanted, &batch);
	note_progress(NULL);
	TRY(err);
	return index_report(context, &batch);
}

const struct command command_index = {
	.name = "index",
	.operands = "PATH...",
	.summary = "Index binaries and release trees",
	.description =
	        "Reads each ELF program and shared library into the store, going down through "
	        "directories. Other files in a directory are passed over. A broken file is named, "
	        "and does not stop the rest.\n\n"
	        "A binary is named by its SHA-256, so known content only gains the new path and "
	        "tags. A file that is unchanged since the last time is not read again.\n\n"
	        "Separate debug files are found by build id and by .gnu_debuglink: beside the "
	        "binary, under --debug-dir and /usr/lib/debug, and among the files of this or an "
	        "earlier batch. One that arrives later upgrades its binary, whose runs are kept.\n\n"
	        "With --format or -o, there is also a row for each file, saying what became of it.",
	.examples = "sledmap index build/app\n"
	            "# A release, with its debug files kept elsewhere\n"
	            "sledmap index --tag v2.1 --debug-dir symbols/ dist/\n"
	            "# The second of four machines; `sledmap merge` joins their stores\n"
	            "sledmap --db part2 index --shard 2/4 dist/",
	.options = options,
	.shared = TAKES_JOBS | TAKES_OUTPUT,
	.least_operands = 1,
	.access = STORE_CREATE,
	.run = run_index,
};
