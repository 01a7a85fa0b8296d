#include "query/analysis/profile/profile_totals.h"

#include "db/records/histogram.h"
#include "query/analysis/profile/profile_paths.h"

static void add_paths(const struct profile *profile, struct profile_totals *totals)
{
	SCOPED(vec_free) call_paths paths = { 0 };
	profile_paths(profile, NULL, &paths);
	// For each function, the end of the last path counted in its total: a recursive call lies
	// before that.
	SCOPED(free_pointer)
	uint32_t *counted_to = xcalloc(profile->functions.count + 1, sizeof *counted_to);
	bool sampled = !profile->measure.traced;
	for (uint32_t row = 0; row < paths.count; row++) {
		const struct call_path *path = &paths.items[row];
		struct function_totals *function = &totals->functions[path->function];
		function->kinds |= 1U << path->kind;
		function->self += path->self;
		function->self_samples += sampled ? path->count : 0;
		totals->weight += path->self;
		totals->count += path->count;
		if (row < counted_to[path->function])
			continue;
		counted_to[path->function] = path->end;
		function->total += path->total;
		function->total_samples += sampled ? path->total_count : 0;
	}
}

static void add_timing(const struct timing *timing, struct function_totals *function)
{
	struct durations *durations = &function->durations;
	function->kinds |= 1U << FRAME_RECORDED;
	function->calls += timing->calls;
	if (!timing->completed)
		return;
	bool first = !durations->completed;
	durations->spread_known = (first || durations->spread_known) && timing->buckets.count;
	durations->min_ns = first ? timing->min_ns : LESSER(durations->min_ns, timing->min_ns);
	durations->max_ns = GREATER(durations->max_ns, timing->max_ns);
	durations->completed += timing->completed;
	durations->sum_ns += timing->sum_ns;
}

// The duration with `percent` of the calls before it, rounding down, as llvm-xray picks it.
static uint64_t percentile(const uint64_t *counts, const struct durations *durations,
                           unsigned percent)
{
	uint64_t calls = durations->completed;
	uint64_t before = calls / 100 * percent + calls % 100 * percent / 100;
	if (!before)
		return durations->min_ns;
	if (before + 1 == calls)
		return durations->max_ns;
	uint32_t bucket = bucket_of(durations->min_ns), last = bucket_of(durations->max_ns);
	for (; bucket < last && counts[bucket] <= before; bucket++)
		before -= counts[bucket];
	return LESSER(GREATER(bucket_middle_ns(bucket), durations->min_ns), durations->max_ns);
}

// `counts` has BUCKET_COUNT zeros, before and after.
static void add_function_timings(const struct profile_timing *timings, size_t count,
                                 uint64_t *counts, struct function_totals *function)
{
	for (const struct profile_timing *each = timings; each < timings + count; each++) {
		add_timing(each->timing, function);
		for (uint32_t i = 0; i < each->timing->buckets.count; i++)
			counts[each->buckets[i].number % BUCKET_COUNT] += each->buckets[i].count;
	}
	struct durations *durations = &function->durations;
	if (durations->spread_known) {
		durations->median_ns = percentile(counts, durations, 50);
		durations->p90_ns = percentile(counts, durations, 90);
		durations->p99_ns = percentile(counts, durations, 99);
	}
	for (const struct profile_timing *each = timings; each < timings + count; each++)
		for (uint32_t i = 0; i < each->timing->buckets.count; i++)
			counts[each->buckets[i].number % BUCKET_COUNT] = 0;
}

static int compare_timings(const void *left, const void *right)
{
	const struct profile_timing *a = left, *b = right;
	return COMPARE(a->function, b->function);
}

static void add_timings(const struct profile *profile, struct profile_totals *totals)
{
	SCOPED(vec_free) VEC(struct profile_timing) timings = { 0 };
	VEC_APPEND(&timings, profile->timings.items, profile->timings.count);
	VEC_SORT(&timings, compare_timings);
	SCOPED(free_pointer) uint64_t *counts = xcalloc(BUCKET_COUNT, sizeof *counts);
	for (size_t first = 0, end = 0; first < timings.count; first = end) {
		uint32_t function = timings.items[first].function;
		while (end < timings.count && timings.items[end].function == function)
			end++;
		add_function_timings(timings.items + first, end - first, counts,
		                     &totals->functions[function]);
	}
}

void profile_totals_compute(const struct profile *profile, struct profile_totals *totals)
{
	*totals = (struct profile_totals){
		.functions = xcalloc(profile->functions.count + 1, sizeof *totals->functions),
	};
	add_paths(profile, totals);
	add_timings(profile, totals);
}

void profile_totals_free(struct profile_totals *totals)
{
	free(totals->functions);
	totals->functions = NULL;
}

static int compare_callers(const void *left, const void *right, void *context)
{
	const struct profile_caller *a = left, *b = right;
	const struct profile_function *functions = context;
	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	int order = strcmp(functions[a->function].name, functions[b->function].name);
	return order ? order : COMPARE(a->function, b->function);
}

void profile_callers(const struct profile *profile, uint32_t function, caller_list *callers)
{
	SCOPED(vec_free) call_paths paths = { 0 };
	profile_paths(profile, NULL, &paths);
	struct tally {
		uint64_t count;
		uint32_t counted_to; // a sample counts once, however often the call recurs in it
	};
	SCOPED(free_pointer)
	struct tally *tallies = xcalloc(profile->functions.count + 1, sizeof *tallies);
	for (uint32_t row = 0; row < paths.count; row++) {
		const struct call_path *path = &paths.items[row];
		if (path->function != function || path->parent == NONE)
			continue;
		struct tally *tally = &tallies[paths.items[path->parent].function];
		if (profile->measure.traced)
			tally->count += path->count;
		else if (row >= tally->counted_to)
			*tally = (struct tally){ tally->count + path->total_count, path->end };
	}
	size_t first = callers->count;
	for (uint32_t caller = 0; caller < profile->functions.count; caller++)
		if (tallies[caller].count)
			VEC_PUSH(callers, (struct profile_caller){ caller, tallies[caller].count });
	if (callers->count > first)
		qsort_r(callers->items + first, callers->count - first, sizeof *callers->items,
		        compare_callers, profile->functions.items);
}
