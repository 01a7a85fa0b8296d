#include "indexer/record/record.h"
#include "db/base/note.h"
#include "db/io/path.h"
#include "query/cli/command.h"
#include "query/output/text/units.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

static const struct option_spec options[] = {
	{ "mode", "probe|sleds|basic|perf", "How to watch the command (default probe)" },
	{ "tag", "NAME", "Tag the run and its binaries; repeatable" },
	{ "keep", "DIR", "Also leave the recordings in DIR, for `ingest` elsewhere" },
	{ "include", "GLOB", "Also record programs and libraries whose path matches; repeatable" },
	{ "exclude", "GLOB", "Do not record those whose path matches; repeatable" },
	{ "debug-dir", "DIR", "Also look for separate debug files there; repeatable" },
	{ 0 },
};

static void options_free(struct record_options *wanted)
{
	vec_free(&wanted->tags);
	vec_free(&wanted->included);
	vec_free(&wanted->excluded);
	vec_free(&wanted->debug_directories);
}

static struct error *read_options(const struct arguments *arguments, struct record_options *wanted)
{
	static const char *const modes[] = { [RECORD_PROBE] = "probe",
		                             [RECORD_SLEDS] = "sleds",
		                             [RECORD_BASIC] = "basic",
		                             [RECORD_PERF] = "perf" };
	const char *mode = option_value(arguments, "mode");
	for (size_t i = 0; mode && i < COUNT_OF(modes); i++)
		if (!strcmp(mode, modes[i]))
			wanted->mode = (enum record_mode)i;
	wanted->command = arguments->operands;
	wanted->keep = option_value(arguments, "keep");
	option_values(arguments, "include", &wanted->included);
	option_values(arguments, "exclude", &wanted->excluded);
	option_values(arguments, "debug-dir", &wanted->debug_directories);
	return option_tags(arguments, &wanted->tags);
}

static void add_binaries(struct text *line, const struct run_entry *run)
{
	enum { MOST_NAMED = 3 };
	size_t count = 0;
	VEC_EACH (object, &run->objects)
		if (object->bound && !object->system && count++ < MOST_NAMED)
			text_format(line, "%s%s", count == 1 ? " of " : ", ",
			            path_name(object->name));
	if (count > MOST_NAMED)
		text_format(line, " and %zu more", count - MOST_NAMED);
}

static void report_run(const struct run_entry *run)
{
	char id[RUN_ID_HEX_SIZE];
	hex_encode(run->id.bytes, RUN_ID_SIZE, id);
	SCOPED(text_free) struct text binaries = { 0 };
	add_binaries(&binaries, run);
	const char *unit = run_is_sampled(run) ? "sample" : run_is_traced(run) ? "record" : "hit";
	VEC_EACH (caveat, &run->caveats)
		(caveat->hides_calls ? warning : note)("%s: %s", caveat->code, caveat->text);
	remark("recorded %s run %.12s%s: %s %s%s, %s", run_kind_name(run->kind), id,
	       text_string(&binaries), figure_count(run->records).text, unit, plural(run->records),
	       run_is_complete(run) ? "complete" : "not complete");
}

// Dies as the command did, so that a parent sees the same status; but leaves no core of its own.
static void die_by(struct context *context, int number)
{
	store_close(&context->store);
	prctl(PR_SET_DUMPABLE, 0);
	signal(number, SIG_DFL);
	sigset_t only;
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	raise(number);
	context->exit_status = 128 + number; // the first process of a container ignores it
}

static struct error *run_record(struct context *context)
{
	SCOPED(options_free) struct record_options wanted = { 0 };
	TRY(read_options(&context->arguments, &wanted));
	SCOPED(record_result_free) struct record_result result = { 0 };
	struct error *err = record_command(context->store, &wanted, &result);
	VEC_EACH (run, &result.runs)
		report_run(run);
	VEC_EACH (path, &result.kept)
		remark("kept %s", *path);
	context->exit_status = result.failure_status;
	TRY(err);
	if (WIFSIGNALED(result.wait_status))
		die_by(context, WTERMSIG(result.wait_status));
	else
		context->exit_status = WEXITSTATUS(result.wait_status);
	return NULL;
}

const struct command command_record = {
	.name = "record",
	.operands = "[--] COMMAND...",
	.summary = "Run a command and store what ran",
	.description =
	        "Indexes the program, runs it, and stores the run. The command may be a script or "
	        "`make test`: each process that it starts is recorded, with each library that has "
	        "sleds or debug info and lies outside the system's directories.\n\n"
	        "--mode probe sees functions and inlined code in any x86-64 binary with symbols. "
	        "--mode sleds sees functions with XRay sleds, uses no signals, and also works on "
	        "AArch64. Both cost next to nothing, and neither counts calls. --mode basic logs "
	        "every call through XRay, slowly; --mode perf takes samples.\n\n"
	        "It exits as the command did. Its own failures are 125, 126 (the command cannot be "
	        "run) and 127 (it was not found).",
	.examples = "# Record a test run, and list what it missed\n"
	            "sledmap record -- build/app --selftest\n"
	            "sledmap never-ran\n"
	            "# Record all that a test suite starts, but for one library\n"
	            "sledmap record --exclude 'libvendor*' -- make test\n"
	            "# Record in production, to ingest on another machine\n"
	            "sledmap record --mode sleds --keep recordings -- ./server",
	.options = options,
	.shared = TAKES_JOBS,
	.least_operands = 1,
	.runs_a_program = true,
	.access = STORE_CREATE,
	.run = run_record,
};
