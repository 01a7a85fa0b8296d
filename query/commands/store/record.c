#include "indexer/record/record.h"
#include "db/base/note.h"
#include "db/io/path.h"
#include "db/system/stand_in.h"
#include "db/tables/index_search.h"
#include "query/cli/command.h"
#include "query/output/text/units.h"

#include <sys/wait.h>

enum { SHORTEST_INTERVAL_NS = 10000000, MOST_RUNS_LISTED = 10 };

static const struct option_spec options[] = {
	{ "mode", "probe|sleds|basic|perf", "How to watch the command (default probe)" },
	{ "tag", "NAME", "Tag the run and its binaries; repeatable" },
	{ "keep", "DIR", "Also leave the recordings in DIR, for `ingest` elsewhere" },
	{ "wait", NULL, "Go on until the command's last descendant ends, as for a daemon" },
	{ "every", "DURATION",
	  "Also store the run so far at this interval, such as 1s, 10m or 24h" },
	{ "split", NULL,
	  "Make a run of each execution, tagged with its $SLEDMAP_TEST or its name" },
	{ "include", "GLOB", "Also record programs and libraries whose path matches; repeatable" },
	{ "exclude", "GLOB", "Do not record those whose path matches; repeatable" },
	{ "debug-dir", "DIR", "Also look for separate debug files there; repeatable" },
	{ 0 },
};

static void options_free(struct record_options *wanted)
{
	vec_free(&wanted->indexing.tags);
	vec_free(&wanted->included);
	vec_free(&wanted->excluded);
	vec_free(&wanted->indexing.debug_directories);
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
	option_values(arguments, "debug-dir", &wanted->indexing.debug_directories);
	wanted->wait = option_given(arguments, "wait");
	wanted->split = option_given(arguments, "split");
	TRY(option_duration(arguments, "every", SHORTEST_INTERVAL_NS, &wanted->every_ns));
	if ((wanted->split || wanted->every_ns) && wanted->mode != RECORD_PROBE &&
	    wanted->mode != RECORD_SLEDS)
		return error_new(ERR_USAGE, "--%s needs --mode probe or --mode sleds",
		                 wanted->split ? "split" : "every");
	if (wanted->split && wanted->every_ns)
		return error_hint(error_new(ERR_USAGE, "--split and --every cannot be combined"),
		                  "--every is for one long run, and --split for many short ones.");
	return option_tags(arguments, &wanted->indexing.tags);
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

// The runs of one command share most of their caveats.
static void report_caveats(const run_list *runs)
{
	SCOPED(vec_free) vec_string said = { 0 };
	VEC_EACH (run, runs) {
		VEC_EACH (caveat, &run->caveats)
			if (!caveat_is(caveat, CAVEAT_COMMAND_FAILED) &&
			    vec_string_insert(&said, caveat->text))
				(caveat->hides_calls ? warning : note)("%s: %s", caveat->code,
				                                       caveat->text);
	}
}

static void report_run(const struct run_entry *run)
{
	char id[RUN_ID_HEX_SIZE];
	hex_encode(run->id.bytes, RUN_ID_SIZE, id);
	SCOPED(text_free) struct text binaries = { 0 };
	add_binaries(&binaries, run);
	const char *unit = run_is_sampled(run) ? "sample" : run_is_traced(run) ? "record" : "hit";
	remark("recorded %s run %.12s%s: %s %s%s, %s", run_kind_name(run->kind), id,
	       text_string(&binaries), figure_count(run->records).text, unit, plural(run->records),
	       run_is_complete(run) ? "complete" : "not complete");
}

// Names the first program that has none. Failing to look is no reason to fail a recording.
static void report_missing_debug_info(struct store *store, const run_list *runs)
{
	SCOPED(map_free) struct map met = { 0 };
	VEC_EACH (run, runs)
		VEC_EACH (object, &run->objects) {
			uint32_t fresh = (uint32_t)met.count;
			if (!object->bound || object->system ||
			    map_intern(&met, hash_bytes(&object->sha256, sizeof object->sha256),
			               fresh) != fresh)
				continue;
			SCOPED(binary_entry_free) struct binary_entry entry = { 0 };
			SCOPED(index_close) struct index *index = NULL;
			bool found = false;
			error_free(store_get_binary(store, &object->sha256, &entry, &found));
			if (!found || entry.debug_level > DEBUG_SYMBOLS ||
			    (entry.flags & BINARY_SYMBOLS_ONLY) ||
			    path_is_system(binary_path(&entry)))
				continue;
			error_free(index_open(store, &object->sha256, &index));
			if (index)
				note("%s has no debug info, so its lines and inlined functions are unknown. To add it, %s.",
				     binary_name(&entry), index_debug_remedy(index));
			return;
		}
}

static void report(const struct record_result *result, const char *keep)
{
	const run_list *runs = &result->runs;
	report_caveats(runs);
	if (runs->count <= MOST_RUNS_LISTED) {
		VEC_EACH (run, runs)
			report_run(run);
		VEC_EACH (path, &result->kept)
			remark("kept %s", *path);
		return;
	}
	uint64_t complete = 0;
	VEC_EACH (run, runs)
		complete += run_is_complete(run);
	remark("recorded %s %s runs, %s complete; `sledmap runs` lists them",
	       figure_count(runs->count).text, run_kind_name(runs->items[0].kind),
	       complete == runs->count ? "all" : figure_count(complete).text);
	if (keep)
		remark("kept them in %s", keep);
}

// Dies as the command did, so that a parent sees the same status.
static void die_by(struct context *context, int number)
{
	store_close(&context->store);
	die_by_signal(number);
	context->exit_status = 128 + number;
}

static struct error *run_record(struct context *context)
{
	SCOPED(options_free) struct record_options wanted = { 0 };
	TRY(read_options(&context->arguments, &wanted));
	SCOPED(record_result_free) struct record_result result = { 0 };
	struct error *err = record_command(context->store, &wanted, &result);
	report(&result, wanted.keep);
	report_missing_debug_info(context->store, &result.runs);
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
	        "`make test`: the programs and libraries of every process that it starts are recorded, "
	        "apart from build tools and the system's own.\n\n"
	        "--mode probe sees the functions of any x86-64 binary with symbols, and with debug info "
	        "also its lines and inlined code. "
	        "--mode sleds sees functions with XRay sleds, and also works on "
	        "AArch64. Both cost next to nothing, and neither counts calls. --mode basic logs "
	        "every call through XRay, slowly; --mode perf takes samples.\n\n"
	        "It exits as the command did. Its own failures are 125, 126 (the command cannot be "
	        "run) and 127 (it was not found).",
	.examples = "# Record a test run, and list what it missed\n"
	            "sledmap record -- build/app --selftest\n"
	            "sledmap never-ran\n"
	            "# Record all that a test suite starts, but for one library\n"
	            "sledmap record --exclude 'libvendor*' -- make test\n"
	            "# Make a run of each test, to ask later which tests ran a function\n"
	            "sledmap record --split -- ctest\n"
	            "# Record a service, to ingest on another machine\n"
	            "sledmap record --every 10m --keep recordings -- ./server",
	.options = options,
	.shared = TAKES_JOBS | TAKES_SOURCE,
	.least_operands = 1,
	.runs_a_program = true,
	.access = STORE_CREATE,
	.run = run_record,
};
