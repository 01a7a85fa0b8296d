#include "db/base/note.h"
#include "query/cli/profile_request.h"
#include "query/output/profile/flame_graph.h"
#include "query/output/profile/folded.h"
#include "query/output/profile/pprof.h"
#include "query/output/text/json_text.h"
#include "query/output/text/units.h"

#include <unistd.h>

static const struct option_spec options[] = {
	{ "focus", "FUNCTION", "Only paths through this function; repeatable" },
	PROFILE_OPTIONS,
	{ "counts", NULL, "In folded and svg, weigh paths by calls or samples and not by time" },
	{ 0 },
};

enum field {
	SELF_NS,
	WEIGHT,
	PERCENT,
	CALLS,
	SAMPLES,
	TOTAL_NS,
	EVENT,
	LEAF,
	PATH,
	STACK,
	RESTORED,
	GAPS,
	FIELD_COUNT
};

static const struct column all_columns[FIELD_COUNT + 1] = {
	[SELF_NS] = { "self_ns", COL_NS, SHOW_IF_KNOWN },
	[WEIGHT] = { "self_weight", COL_COUNT, SHOW_IF_KNOWN },
	[PERCENT] = { "self_percent", COL_PERCENT, SHOW_IF_KNOWN },
	[CALLS] = { "calls", COL_COUNT, SHOW_IF_KNOWN },
	[SAMPLES] = { "samples", COL_COUNT, SHOW_IF_KNOWN },
	[TOTAL_NS] = { "total_ns", COL_NS, SHOW_DATA },
	[EVENT] = { "event", COL_WORD, SHOW_DATA },
	[LEAF] = { "name", COL_TEXT, SHOW_DATA },
	[PATH] = { "path", COL_TEXT, SHOW_TABLE },
	[STACK] = { "stack", COL_LIST, SHOW_DATA },
	[RESTORED] = { "restored", COL_JSON, SHOW_DATA },
	[GAPS] = { "gaps", COL_JSON, SHOW_DATA },
};

// Working space for one row after another.
struct row_writer {
	const struct profile_request *request;
	const call_paths *paths;
	struct rows *rows;
	vec_u32 frames;
	vec_string names;
	struct text path, kinds, gaps;
};

static void row_writer_free(struct row_writer *writer)
{
	vec_free(&writer->frames);
	vec_free(&writer->names);
	text_free(&writer->path);
	text_free(&writer->kinds);
	text_free(&writer->gaps);
}

// For a table: "main > parse [inlined] > ... > leaf".
static const char *describe_path(struct row_writer *writer)
{
	struct text *out = &writer->path;
	text_truncate(out, 0);
	for (size_t depth = 0; depth < writer->frames.count; depth++) {
		const struct call_path *frame = &writer->paths->items[writer->frames.items[depth]];
		text_add(out, depth ? " > " : "");
		text_add(out, frame->gap ? "... > " : "");
		profile_add_short_name(out,
		                       &writer->request->profile.functions.items[frame->function]);
		if (frame->kind != FRAME_RECORDED)
			text_format(out, " [%s]", frame_kind_name(frame->kind));
	}
	return text_string(out);
}

// `restored` has the kind of each frame, or null; `gaps` the positions that lack frames before
// them.
static void describe_marks(struct row_writer *writer, struct cell *cells)
{
	struct text *kinds = &writer->kinds, *gaps = &writer->gaps;
	text_truncate(kinds, 0);
	text_truncate(gaps, 0);
	text_add_char(kinds, '[');
	text_add_char(gaps, '[');
	for (size_t depth = 0; depth < writer->frames.count; depth++) {
		const struct call_path *frame = &writer->paths->items[writer->frames.items[depth]];
		json_add_comma(kinds);
		json_add_string(kinds, frame_kind_name(frame->kind));
		if (frame->gap) {
			json_add_comma(gaps);
			text_add_decimal(gaps, depth);
		}
	}
	text_add_char(kinds, ']');
	text_add_char(gaps, ']');
	cells[RESTORED] = cell_text(text_string(kinds));
	cells[GAPS] = cell_text(text_string(gaps));
}

static void add_row(struct row_writer *writer, uint32_t row, uint64_t whole)
{
	const struct profile *profile = &writer->request->profile;
	const struct profile_measure *measure = &profile->measure;
	const struct call_path *paths = writer->paths->items, *path = &paths[row];
	call_path_rows(writer->paths, row, &writer->frames);
	writer->names.count = 0;
	VEC_EACH (frame, &writer->frames)
		VEC_PUSH(&writer->names, profile->functions.items[paths[*frame].function].name);
	struct cell cells[FIELD_COUNT] = {
		[SELF_NS] = cell_number_if(measure->is_time, path->self),
		[WEIGHT] = cell_number_if(!measure->traced, path->self),
		[PERCENT] = cell_share(path->self, whole),
		[CALLS] = cell_number_if(measure->traced, path->count),
		[SAMPLES] = cell_number_if(!measure->traced, path->count),
		[TOTAL_NS] = cell_number_if(measure->is_time, path->total),
		[EVENT] = cell_text(measure->name),
		[LEAF] = cell_text(profile->functions.items[path->function].name),
		[STACK] = cell_list(writer->names.items, writer->names.count),
	};
	if (rows_want(writer->rows, PATH))
		cells[PATH] = cell_text(describe_path(writer));
	if (writer->request->restored && rows_want(writer->rows, RESTORED))
		describe_marks(writer, cells);
	rows_add(writer->rows, cells);
}

static struct error *write_rows(struct output *output, const struct profile_request *request,
                                const call_paths *paths)
{
	struct column columns[FIELD_COUNT + 1];
	memcpy(columns, all_columns, sizeof all_columns);
	if (request->profile.measure.is_time)
		columns[WEIGHT].show = SHOW_DATA;
	SCOPED(row_writer_free) struct row_writer writer = { request, paths };
	TRY(rows_begin(output, columns, &writer.rows));

	uint64_t weight, count;
	call_paths_sum(paths, &weight, &count);
	SCOPED(vec_free) vec_u32 order = { 0 };
	call_paths_heaviest_first(paths, &order);
	for (size_t i = 0; i < order.count && !rows_full(writer.rows); i++)
		add_row(&writer, order.items[i], weight);
	SCOPED(text_free) struct text summary = { 0 };
	text_format(&summary, "%s path%s; ", figure_count(order.count).text, plural(order.count));
	profile_add_summary(&summary, &request->profile, weight, count);
	rows_end(writer.rows, text_string(&summary));
	return NULL;
}

static void write_flame_graph(struct output *output, const struct profile *profile,
                              const call_paths *paths, const char *summary)
{
	SCOPED(text_free) struct text title = { 0 };
	const struct selection *selection = profile->selection;
	if (selection->subjects.count)
		text_add(&title, binary_name(selection->subjects.items->entry));
	if (selection->subjects.count > 1)
		text_format(&title, " and %zu more", selection->subjects.count - 1);
	text_format(&title, "%s%s", title.length ? ": " : "", summary);
	SCOPED(text_free) struct text svg = { 0 };
	flame_graph_add(&svg, profile, paths, text_string(&title));
	output_drain(output, &svg);
}

static void weigh_by_counts(struct profile *profile, call_paths *paths)
{
	VEC_EACH (path, paths) {
		path->self = path->count;
		path->total = path->total_count;
	}
	profile->measure.is_time = false;
}

// A path is a row for its last function, so that is what the filters look at.
static void drop_filtered(struct profile_request *request)
{
	struct profile *profile = &request->profile;
	VEC_EACH (node, &profile->nodes)
		if (!request->shown[profile->places.items[node->place].function])
			node->count = node->self = 0;
}

static void find_paths(const struct context *context, struct profile *profile, call_paths *paths)
{
	SCOPED(vec_free) vec_string patterns = { 0 };
	option_values(&context->arguments, "focus", &patterns);
	SCOPED(free_pointer) bool *focus = xcalloc(profile->functions.count + 1, sizeof *focus);
	VEC_EACH (pattern, &patterns)
		profile_flag_matches(profile, *pattern, focus);
	profile_paths(profile, patterns.count ? focus : NULL, paths);
	if (patterns.count && profile->nodes.count && !paths->count)
		note("no path goes through %s; `sledmap why` says why, and --restore may put it back",
		     patterns.items[0]);
}

static struct error *check_format(const struct context *context)
{
	const struct output *output = &context->output;
	bool folded = output_is(output, "folded"), svg = output_is(output, "svg");
	if (option_given(&context->arguments, "counts") && !folded && !svg)
		return error_new(ERR_USAGE, "--counts goes with --format folded or svg");
	if (output_takes_rows(output))
		return NULL;
	if (output->sort || (output->limit != UINT64_MAX && !folded))
		return error_hint(error_new(ERR_USAGE, "--%s does not apply to --format %s",
		                            output->sort ? "sort" : "limit", output->format),
		                  "--focus FUNCTION narrows it");
	if (output_is(output, "pprof") && isatty(fileno(output->stream)))
		return error_hint(error_new(ERR_USAGE, "a pprof profile is binary"),
		                  "write it to a file: -o profile.pb.gz");
	return NULL;
}

static struct error *run_stacks(struct context *context)
{
	struct output *output = &context->output;
	TRY(check_format(context));
	SCOPED(profile_request_close) struct profile_request request = { 0 };
	TRY(profile_request_open(context, &request));
	struct profile *profile = &request.profile;
	drop_filtered(&request);
	SCOPED(vec_free) call_paths paths = { 0 };
	find_paths(context, profile, &paths);
	if (output_takes_rows(output))
		return write_rows(output, &request, &paths);

	uint64_t weight, count;
	call_paths_sum(&paths, &weight, &count);
	SCOPED(text_free) struct text summary = { 0 };
	profile_add_summary(&summary, profile, weight, count);
	if (option_given(&context->arguments, "counts"))
		weigh_by_counts(profile, &paths);
	if (output_is(output, "folded"))
		folded_write(output, profile, &paths);
	else if (output_is(output, "svg"))
		write_flame_graph(output, profile, &paths, text_string(&summary));
	else
		pprof_write(output, profile, &paths, &context->filter);
	return NULL;
}

const struct command command_stacks = {
	.name = "stacks",
	.operands = "[BINARY...]",
	.summary = "Call paths with self time, and flame graphs",
	.description =
	        "Lists each call path in the selected XRay logs or perf profiles, root first, with "
	        "the time spent in its last function. These times sum to the whole. The filters "
	        "look at that last function; --focus looks at the whole path.\n\n"
	        "--format svg draws a flame graph that needs no other file. `folded` is the text "
	        "that other flame graph tools read, and `pprof` is for `go tool pprof`.",
	.examples = "# A flame graph, with inlined frames and tail callers put back\n"
	            "sledmap stacks --restore --format svg -o flame.svg\n"
	            "# How parse_header is reached, and what it calls\n"
	            "sledmap stacks --focus parse_header",
	.options = options,
	.shared = TAKES_QUERY,
	.formats = "folded|svg|pprof",
	.access = STORE_READ,
	.run = run_stacks,
};
