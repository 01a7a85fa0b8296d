#include "db/base/note.h"
#include "query/analysis/profile/profile_totals.h"
#include "query/cli/profile_request.h"
#include "query/output/text/units.h"

static const struct option_spec options[] = { PROFILE_OPTIONS, { 0 } };

enum field {
	TOTAL_NS,
	TOTAL_WEIGHT,
	TOTAL_PERCENT,
	SELF_NS,
	SELF_WEIGHT,
	SELF_PERCENT,
	CALLS,
	MIN_NS,
	MEDIAN_NS,
	P90_NS,
	P99_NS,
	MAX_NS,
	SUM_NS,
	COMPLETED,
	TOTAL_SAMPLES,
	SELF_SAMPLES,
	EVENT,
	RESTORED,
	OBJECT,
	NAME,
	SYMBOL,
	PATH,
	LINE,
	FIELD_COUNT,
};

static const struct column all_columns[FIELD_COUNT + 1] = {
	[TOTAL_NS] = { "total_ns", COL_NS, SHOW_IF_KNOWN },
	[TOTAL_WEIGHT] = { "total_weight", COL_COUNT, SHOW_IF_KNOWN },
	[TOTAL_PERCENT] = { "total_percent", COL_PERCENT, SHOW_DATA },
	[SELF_NS] = { "self_ns", COL_NS, SHOW_IF_KNOWN },
	[SELF_WEIGHT] = { "self_weight", COL_COUNT, SHOW_IF_KNOWN },
	[SELF_PERCENT] = { "self_percent", COL_PERCENT, SHOW_IF_KNOWN },
	[CALLS] = { "calls", COL_COUNT, SHOW_IF_KNOWN },
	[MIN_NS] = { "min_ns", COL_NS, SHOW_DATA },
	[MEDIAN_NS] = { "median_ns", COL_NS, SHOW_IF_KNOWN },
	[P90_NS] = { "p90_ns", COL_NS, SHOW_DATA },
	[P99_NS] = { "p99_ns", COL_NS, SHOW_IF_KNOWN },
	[MAX_NS] = { "max_ns", COL_NS, SHOW_IF_KNOWN },
	[SUM_NS] = { "sum_ns", COL_NS, SHOW_DATA },
	[COMPLETED] = { "completed_calls", COL_COUNT, SHOW_DATA },
	[TOTAL_SAMPLES] = { "total_samples", COL_COUNT, SHOW_IF_KNOWN },
	[SELF_SAMPLES] = { "self_samples", COL_COUNT, SHOW_IF_KNOWN },
	[EVENT] = { "event", COL_WORD, SHOW_DATA },
	[RESTORED] = { "restored", COL_LIST, SHOW_IF_KNOWN },
	[OBJECT] = { "object", COL_TEXT, SHOW_IF_KNOWN },
	[NAME] = { "name", COL_TEXT, SHOW_ALWAYS },
	[SYMBOL] = { "symbol", COL_TEXT, SHOW_DATA },
	[PATH] = { "file", COL_PATH, SHOW_DATA },
	[LINE] = { "line", COL_ORDINAL, SHOW_DATA },
};

struct ranked {
	const struct profile_function *function;
	const struct function_totals *totals;
};

typedef VEC(struct ranked) ranking;

static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	if (a->totals->total != b->totals->total)
		return COMPARE(b->totals->total, a->totals->total);
	// Of a caller and a callee with one total, the caller has the smaller self and comes first.
	if (a->totals->self != b->totals->self)
		return COMPARE(a->totals->self, b->totals->self);
	return profile_compare_functions(a->function, b->function);
}

static bool has_several_objects(const ranking *ranked)
{
	VEC_EACH (row, ranked) {
		const char *object = row->function->object,
		           *first = ranked->items->function->object;
		if (object && first ? strcmp(object, first) != 0 : object != first)
			return true;
	}
	return false;
}

// A table leaves out what only repeats another column, or the same word on every row.
static void choose_columns(const struct context *context, const struct profile *profile,
                           const ranking *ranked, struct column *columns)
{
	memcpy(columns, all_columns, sizeof all_columns);
	if (profile->measure.is_time)
		columns[TOTAL_WEIGHT].show = columns[SELF_WEIGHT].show = SHOW_DATA;
	if (!has_several_objects(ranked))
		columns[OBJECT].show = SHOW_DATA;
	for (size_t i = 0; context->output.sort && i < FIELD_COUNT; i++)
		if (!strcmp(columns[i].name, context->output.sort))
			columns[i].show = SHOW_ALWAYS;
}

static void fill_durations(const struct function_totals *totals, struct cell *cells)
{
	const struct durations *durations = &totals->durations;
	bool logged = totals->kinds & 1U << FRAME_RECORDED, spread = durations->spread_known;
	cells[CALLS] = cell_number_if(logged, totals->calls);
	cells[COMPLETED] = cell_number_if(logged, durations->completed);
	cells[SUM_NS] = cell_number_if(durations->completed != 0, durations->sum_ns);
	cells[MIN_NS] = cell_number_if(spread, durations->min_ns);
	cells[MEDIAN_NS] = cell_number_if(spread, durations->median_ns);
	cells[P90_NS] = cell_number_if(spread, durations->p90_ns);
	cells[P99_NS] = cell_number_if(spread, durations->p99_ns);
	cells[MAX_NS] = cell_number_if(spread, durations->max_ns);
}

static void add_row(struct rows *rows, const struct filter *filter,
                    const struct profile_measure *measure, uint64_t whole, const struct ranked *row)
{
	const struct function_totals *totals = row->totals;
	const char *kinds[FRAME_KIND_COUNT];
	size_t kind_count = 0;
	for (unsigned kind = FRAME_RECORDED + 1; kind < FRAME_KIND_COUNT; kind++)
		if (totals->kinds & 1U << kind)
			kinds[kind_count++] = frame_kind_name(kind);
	SCOPED(text_free) struct text path = { 0 };
	struct cell cells[FIELD_COUNT] = {
		[TOTAL_NS] = cell_number_if(measure->is_time, totals->total),
		[TOTAL_WEIGHT] = cell_number_if(!measure->traced, totals->total),
		[TOTAL_PERCENT] = cell_share(totals->total, whole),
		[SELF_NS] = cell_number_if(measure->is_time, totals->self),
		[SELF_WEIGHT] = cell_number_if(!measure->traced, totals->self),
		[SELF_PERCENT] = cell_share(totals->self, whole),
		[TOTAL_SAMPLES] = cell_number_if(!measure->traced, totals->total_samples),
		[SELF_SAMPLES] = cell_number_if(!measure->traced, totals->self_samples),
		[EVENT] = cell_text(measure->name),
		[RESTORED] = cell_list(kinds, kind_count),
		[OBJECT] = cell_text(row->function->object),
		[NAME] = cell_text(row->function->name),
		[SYMBOL] = cell_text(row->function->symbol),
		[PATH] = cell_text(
		        filter_map_path(filter, profile_function_path(row->function), &path)),
		[LINE] = cell_nonzero(profile_function_line(row->function)),
	};
	if (measure->traced)
		fill_durations(totals, cells);
	rows_add(rows, cells);
}

static struct error *run_top(struct context *context)
{
	SCOPED(profile_request_close) struct profile_request request = { 0 };
	TRY(profile_request_open(context, &request));
	const struct profile *profile = &request.profile;
	SCOPED(profile_totals_free) struct profile_totals totals = { 0 };
	profile_totals_compute(profile, &totals);

	SCOPED(vec_free) ranking ranked = { 0 };
	for (size_t i = 0; i < profile->functions.count; i++)
		if (request.shown[i] && totals.functions[i].kinds)
			VEC_PUSH(&ranked, (struct ranked){ &profile->functions.items[i],
			                                   &totals.functions[i] });
	VEC_SORT(&ranked, compare_ranked);

	struct column columns[FIELD_COUNT + 1];
	choose_columns(context, profile, &ranked, columns);
	struct rows *rows;
	TRY(rows_begin(&context->output, columns, &rows));
	for (size_t i = 0; i < ranked.count && !rows_full(rows); i++)
		add_row(rows, &context->filter, &profile->measure, totals.weight, &ranked.items[i]);
	SCOPED(text_free) struct text summary = { 0 };
	text_format(&summary, "%s function%s; ", figure_count(ranked.count).text,
	            plural(ranked.count));
	profile_add_summary(&summary, profile, totals.weight, totals.count);
	rows_end(rows, text_string(&summary));
	return NULL;
}

const struct command command_top = {
	.name = "top",
	.operands = "[BINARY...]",
	.summary = "Calls and time per function",
	.description =
	        "Lists each function in the selected XRay logs or perf profiles, largest total "
	        "first. Self time is spent in the function itself and sums to the whole. Total time "
	        "includes its callees and counts recursion once.\n\n"
	        "Logs give calls and the spread of their durations: min and max are exact, "
	        "percentiles within 1%. Profiles give samples and their weight, which is time only "
	        "for a clock event.\n\n"
	        "Traced time and perf events are never added up. Without --event it shows traced "
	        "time, else a clock, else the event with the most samples.",
	.examples = "# The ten functions with the most time of their own\n"
	            "sledmap top --sort self_ns --limit 10\n"
	            "# Give inlined functions their samples\n"
	            "sledmap top --event cpu-clock --restore",
	.options = options,
	.shared = TAKES_QUERY,
	.access = STORE_READ,
	.run = run_top,
};
