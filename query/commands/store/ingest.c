#include "db/base/note.h"
#include "db/io/libtool.h"
#include "db/io/path.h"
#include "indexer/batch/binary_index.h"
#include "indexer/run/ingest_batch.h"
#include "query/analysis/selection/selector.h"
#include "query/cli/profile_request.h"
#include "query/output/text/units.h"

#include <sys/stat.h>

enum { LAST_XRAY_OBJECT = 255 };

static const struct option_spec options[] = {
	{ "binary", "BINARY", "The program that wrote the logs; a new path is indexed on the way" },
	{ "library", "N=BINARY", "The shared library that is XRay's object N; repeatable" },
	{ "unbound", NULL, "Keep the runs without a binary; functions are named #ID" },
	{ "partial", NULL, "Only some sleds were patched, so silence proves nothing" },
	{ "force", NULL, "Bind a log to a binary that it contradicts" },
	{ "event", "NAME", "The event of perf text that names none, such as cpu-clock" },
	{ "tag", "NAME", "Tag the runs; repeatable" },
	{ "max-events", "N", "Keep the earliest N events of each run, or `all` (default 100000)" },
	{ 0 },
};

struct request {
	struct ingest_options options;
	struct sha256 binary;
};

static void request_free(struct request *request)
{
	vec_free(&request->options.libraries);
	vec_free(&request->options.tags);
}

static struct error *find_or_index(struct store *store, const char *selector, struct sha256 *sha256)
{
	struct stat status;
	if (stat(selector, &status) != 0 || !S_ISREG(status.st_mode))
		return select_one_binary(store, selector, sha256);
	enum put_outcome outcome;
	SCOPED(free_string) char *binary = libtool_unwrap(selector);
	TRY(binary_index(store, binary, &(struct index_options){ 0 }, sha256, &outcome));
	if (outcome != PUT_KNOWN)
		remark("indexed %s", binary);
	return NULL;
}

static struct error *library_number(const char *value, const struct ingest_options *wanted,
                                    uint32_t *number)
{
	size_t length = strcspn(value, "=");
	SCOPED(free_string) char *digits = xformat("%.*s", (int)length, value);
	uint64_t parsed;
	if (!value[length] || !value[length + 1] || !parse_decimal(digits, &parsed) || !parsed ||
	    parsed > LAST_XRAY_OBJECT)
		return error_hint(error_new(ERR_USAGE, "--library %s: expected N=BINARY", value),
		                  "N is XRay's object number, 1 to %d: --library 1=libcodec.so",
		                  LAST_XRAY_OBJECT);
	*number = (uint32_t)parsed;
	VEC_EACH (library, &wanted->libraries)
		if (library->number == *number)
			return error_new(ERR_USAGE, "--library names object %u twice", *number);
	return NULL;
}

static struct error *read_binding(struct context *context, struct request *request)
{
	struct ingest_options *wanted = &request->options;
	const char *binary = option_value(&context->arguments, "binary");
	SCOPED(vec_free) vec_string libraries = { 0 };
	option_values(&context->arguments, "library", &libraries);
	if (wanted->unbound && (binary || libraries.count))
		return error_new(ERR_USAGE, "--unbound cannot go with --binary or --library");

	// Every value is checked before anything is indexed.
	VEC_EACH (value, &libraries) {
		struct library_binding library = { 0 };
		TRY(library_number(*value, wanted, &library.number));
		VEC_PUSH(&wanted->libraries, library);
	}
	if (binary) {
		TRY(find_or_index(context->store, binary, &request->binary));
		wanted->binary = &request->binary;
	}
	for (size_t i = 0; i < libraries.count; i++)
		TRY(find_or_index(context->store, strchr(libraries.items[i], '=') + 1,
		                  &wanted->libraries.items[i].sha256));
	return NULL;
}

static struct error *read_request(struct context *context, struct request *request)
{
	const struct arguments *arguments = &context->arguments;
	struct ingest_options *wanted = &request->options;
	wanted->unbound = option_given(arguments, "unbound");
	wanted->partial = option_given(arguments, "partial");
	wanted->force = option_given(arguments, "force");
	wanted->event = option_value(arguments, "event");
	TRY(option_tags(arguments, &wanted->tags));

	const char *limit = option_value(arguments, "max-events");
	wanted->max_events_given = limit != NULL;
	wanted->max_events = DEFAULT_MAX_EVENTS;
	if (limit && !strcmp(limit, "all"))
		wanted->max_events = UINT64_MAX;
	else
		TRY(option_number(arguments, "max-events", 0, UINT64_MAX, &wanted->max_events));
	return read_binding(context, request);
}

struct report {
	size_t runs, known, complete;
	vec_string said; // caveat codes: each is explained once, however many runs have it
	struct arena arena;
};

static void report_free(struct report *report)
{
	vec_free(&report->said);
	arena_free(&report->arena);
}

static void add_subjects(struct text *line, const struct run_entry *run)
{
	const struct run_object *first = NULL;
	size_t others = 0;
	bool bound = false;
	VEC_EACH (object, &run->objects) {
		bound |= object->bound;
		if (!object->bound || object->system)
			continue;
		others += first != NULL;
		first = first ? first : object;
	}
	if (!first)
		text_add(line, bound ? " of system binaries" : ", unbound");
	else
		text_format(line, " of %s", path_name(first->name));
	if (others)
		text_format(line, " and %zu more", others);
}

static void report_run(void *context, const char *path, const struct run_entry *run,
                       enum put_outcome outcome)
{
	struct report *report = context;
	report->runs++;
	report->known += outcome != PUT_ADDED;
	report->complete += run_is_complete(run);

	char id[RUN_ID_HEX_SIZE];
	hex_encode(run->id.bytes, RUN_ID_SIZE, id);
	SCOPED(text_free) struct text line = { 0 };
	text_format(&line, "%s: %s run %.12s", path, run_kind_name(run->kind), id);
	add_subjects(&line, run);
	remark("%s: %s %s%s, %s%s", line.data, figure_count(run->records).text,
	       run_is_sampled(run) ? "sample" : "record", plural(run->records),
	       run_is_complete(run) ? "complete" : "not complete",
	       outcome == PUT_ADDED ? "" : " (already stored; counted once)");

	VEC_EACH (caveat, &run->caveats) {
		if (vec_string_has(&report->said, caveat->code))
			continue;
		VEC_PUSH(&report->said, arena_string(&report->arena, caveat->code));
		bool is_grave = caveat->hides_calls || caveat_spoils_stacks(caveat);
		(is_grave ? warning : note)("%s: %s", caveat->code, caveat->text);
	}
	VEC_EACH (measure, &run->measures)
		if (!*measure->name && !run_has_caveat(run, CAVEAT_EVENTS_MIXED) &&
		    vec_string_insert(&report->said, ""))
			note_unnamed_event();
}

static struct error *run_ingest(struct context *context)
{
	SCOPED(request_free) struct request request = { 0 };
	TRY(read_request(context, &request));
	SCOPED(report_free) struct report report = { 0 };
	struct ingest_batch batch = { context->store, &request.options, report_run, &report };
	TRY(ingest_batch_run(&batch, &context->arguments.operands));

	if (!report.runs && !batch.refused)
		return error_hint(error_new(ERR_INPUT, "%s: no trace was found there",
		                            context->arguments.operands.items[0]),
		                  "XRay writes xray-log.* where the program ran, given\n"
		                  "XRAY_OPTIONS=\"patch_premain=true xray_mode=xray-basic\"");
	if (report.runs + batch.refused + batch.skipped > 1)
		remark("%zu run%s (%zu new, %zu complete), %zu refused, %zu other file%s skipped",
		       report.runs, plural(report.runs), report.runs - report.known,
		       report.complete, batch.refused, batch.skipped, plural(batch.skipped));
	if (batch.refused)
		context->exit_status = ERR_INPUT;
	return NULL;
}

const struct command command_ingest = {
	.name = "ingest",
	.operands = "FILE...",
	.summary = "Add runs from XRay logs, perf profiles and recordings",
	.description =
	        "Reads each file, each trace in a folder, or standard input for `-`. The format is "
	        "told from the content, which may be compressed with gzip, zstd or xz. A refused input "
	        "does not stop the others.\n\n"
	        "An XRay log is bound to --binary, else to the indexed program that its file name "
	        "gives. A log that contradicts that binary is refused.\n\n"
	        "A run is named by its content, so ingesting it again never counts twice. That "
	        "can add tags, or replace the binding, the event or the event limit.",
	.examples = "# Bind a log by its name, to a program that is indexed\n"
	            "sledmap ingest xray-log.app.Ab3xQz\n"
	            "# Index the program on the way, and tag a folder of logs\n"
	            "sledmap ingest --binary build/app --tag nightly logs/\n"
	            "# Read a profile from a pipe\n"
	            "perf script | sledmap ingest -",
	.options = options,
	.shared = TAKES_SOURCE | TAKES_JOBS,
	.least_operands = 1,
	.access = STORE_CREATE,
	.run = run_ingest,
};
