#include "indexer/record/kernel/watch.h"
#include "db/records/ticks.h"
#include "db/system/clock.h"
#include "query/cli/command.h"

#include <limits.h>

static const struct option_spec options[] = {
	{ "pid", "PID",
	  "Watch this process's program, and its libraries outside the system's directories; repeatable" },
	{ "every", "DURATION", "Store the run so far at this interval (default 1m)" },
	{ "for", "DURATION", "Stop after this long (default: on SIGTERM or Ctrl-C)" },
	{ "renew", "DURATION",
	  "Begin a new run at this interval, so that what runs again is seen again (default 24h)" },
	{ "tag", "NAME", "Tag the runs and their binaries; repeatable" },
	{ "keep", "DIR", "Also leave the recordings in DIR, for `ingest` elsewhere" },
	{ "plan", "FILE",
	  "Use the plans in this file or directory, and no store; repeatable; needs --keep" },
	{ "debug-dir", "DIR", "Also look for separate debug files there; repeatable" },
	{ "force", NULL,
	  "Also watch the C library, the loader, a system directory, or a file that cannot be leased" },
	{ 0 },
};

static void options_free(struct watch_options *wanted)
{
	vec_free(&wanted->pids);
	vec_free(&wanted->plans);
	vec_free(&wanted->tags);
	vec_free(&wanted->debug_directories);
}

static struct error *read_targets(const struct arguments *arguments, struct watch_options *wanted)
{
	wanted->paths = arguments->operands;
	VEC_EACH (option, &arguments->options) {
		uint64_t pid;
		if (strcmp(option->name, "pid") != 0)
			continue;
		if (!parse_decimal(option->value, &pid) || !pid || pid > INT_MAX)
			return error_new(ERR_USAGE, "--pid takes a process id, not '%s'",
			                 option->value);
		VEC_PUSH(&wanted->pids, (uint32_t)pid);
	}
	if (!wanted->paths.count && !wanted->pids.count)
		return error_hint(error_new(ERR_USAGE, "watch needs a PATH or --pid"),
		                  "`sledmap watch --help` explains the command.");
	return NULL;
}

static struct error *read_options(const struct arguments *arguments, struct watch_options *wanted)
{
	TRY(read_targets(arguments, wanted));
	wanted->every = 60 * (int64_t)NS_PER_SECOND;
	wanted->renew = 86400 * (int64_t)NS_PER_SECOND;
	TRY(option_duration(arguments, "every", 1, &wanted->every));
	TRY(option_duration(arguments, "for", 1, &wanted->duration));
	TRY(option_duration(arguments, "renew", NS_PER_SECOND, &wanted->renew));
	wanted->keep = option_value(arguments, "keep");
	wanted->force = option_given(arguments, "force");
	option_values(arguments, "plan", &wanted->plans);
	option_values(arguments, "debug-dir", &wanted->debug_directories);
	if (wanted->plans.count && !wanted->keep)
		return error_new(ERR_USAGE, "--plan uses no store, so it needs --keep DIR");
	return option_tags(arguments, &wanted->tags);
}

static struct error *run_watch(struct context *context)
{
	SCOPED(options_free) struct watch_options wanted = { .command_at = clock_now() };
	TRY(read_options(&context->arguments, &wanted));
	if (!wanted.plans.count)
		wanted.store_directory =
		        arena_string(&context->arena, store_directory(context->store));
	store_close(&context->store);
	return watch_run(&wanted);
}

const struct command command_watch = {
	.name = "watch",
	.operands = "[PATH...]",
	.summary = "Record every process of a running service",
	.description =
	        "Records, through the kernel's uprobes, every process that runs these programs or "
	        "libraries, whoever started it and whenever. The evidence is that of `record`. If "
	        "the watcher is killed, the service carries on. A new release at the same path gets "
	        "a run of its own.\n\n"
	        "What a process ran before the watch is unknown, so its silent code is not-seen "
	        "until it has been restarted under watch.\n\n"
	        "It needs Linux 6.6 or later, and root.",
	.examples = "# Watch a running server for ten minutes, and list what it did not run\n"
	            "sledmap watch --for 10m /usr/local/bin/server\n"
	            "sledmap functions --status not-seen,never-ran\n"
	            "# A process in a container\n"
	            "sledmap watch --pid 4242\n"
	            "# A stripped program, to ingest on another machine\n"
	            "sledmap watch --plan server.plan --keep recordings /srv/server",
	.options = options,
	.shared = TAKES_JOBS | TAKES_SOURCE,
	.access = STORE_CREATE,
	.run = run_watch,
};
