// A generated call history, written in each log format, ingests to the totals of a naive model.
// TRACE_SEEDS sets the number of histories.
#include "db/base/limits.h"
#include "db/records/histogram.h"
#include "db/records/ticks.h"
#include "indexer/run/ingest.h"
#include "tests/unit/trace_history.h"

#include <setjmp.h>

#include <cmocka.h>

struct model {
	vec_u64 durations[FUNCTIONS]; // in ticks
	uint64_t self[FUNCTIONS], whole;
	uint64_t path_calls; // the sum of a hash of each call's path
};

static void model_free(struct model *model)
{
	for (size_t id = 0; id < FUNCTIONS; id++)
		vec_free(&model->durations[id]);
}

static void model_thread(const struct history *history, uint32_t thread, struct model *model)
{
	const struct step *stack[DEEPEST];
	uint64_t paths[DEEPEST + 1] = { 0 }, last = 0;
	size_t depth = 0;
	VEC_EACH (step, &history->steps) {
		if (step->thread != thread)
			continue;
		if (depth) {
			model->self[stack[depth - 1]->id] += step->ticks - last;
			model->whole += step->ticks - last;
		}
		last = step->ticks;
		if (step->kind == RECORD_ENTRY || step->kind == RECORD_ENTRY_WITH_ARGUMENT) {
			paths[depth + 1] = hash_combine(paths[depth], step->id);
			model->path_calls += paths[depth + 1];
			stack[depth++] = step;
			continue;
		}
		for (bool matched = false; depth && !matched;) {
			const struct step *entry = stack[--depth];
			VEC_PUSH(&model->durations[entry->id], step->ticks - entry->ticks);
			matched = entry->id == step->id;
		}
	}
}

static void assert_near(uint64_t actual, uint64_t expected, uint64_t slack)
{
	assert_in_range(actual, expected - LESSER(expected, slack), expected + slack);
}

static void check_nodes(const struct run_tables *tables, const struct model *model,
                        uint64_t frequency)
{
	uint64_t self[FUNCTIONS] = { 0 }, nodes[FUNCTIONS] = { 0 }, whole = 0, path_calls = 0;
	SCOPED(vec_free) vec_u64 paths = { 0 };
	VEC_EACH (node, &tables->nodes) {
		uint64_t id = tables->sites.items[node->site].value;
		assert_true(node->parent == NONE || node->parent < paths.count);
		VEC_PUSH(&paths,
		         hash_combine(node->parent < paths.count ? paths.items[node->parent] : 0,
		                      id));
		path_calls += VEC_LAST(&paths) * node->count;
		self[id] += node->self;
		nodes[id]++;
		whole += node->self;
	}
	assert_int_equal(path_calls, model->path_calls);
	assert_int_equal(whole, ticks_to_ns(model->whole, frequency));
	for (size_t id = 0; id < FUNCTIONS; id++)
		assert_near(self[id], ticks_to_ns(model->self[id], frequency), nodes[id]);
}

// Each duration, not just a few percentiles, must be within 1% of its bucket.
static void check_timings(const struct run_tables *tables, uint32_t id, vec_u64 *durations,
                          uint64_t frequency, bool has_buckets)
{
	struct timing all = { .min_ns = UINT64_MAX };
	SCOPED(vec_free) vec_u64 middles = { 0 };
	VEC_EACH (timing, &tables->timings) {
		if (tables->sites.items[timing->site].value != id)
			continue;
		all.calls += timing->calls;
		all.completed += timing->completed;
		all.sum_ns += timing->sum_ns;
		all.min_ns = LESSER(all.min_ns, timing->min_ns);
		all.max_ns = GREATER(all.max_ns, timing->max_ns);
		for (uint32_t i = 0; i < timing->buckets.count; i++) {
			const struct bucket *bucket =
			        &tables->buckets.items[timing->buckets.first + i];
			for (uint64_t left = bucket->count; left; left--)
				VEC_PUSH(&middles, bucket_middle_ns(bucket->number));
		}
	}
	uint64_t sum = 0;
	VEC_EACH (duration, durations)
		sum += *duration;
	assert_int_equal(all.calls, durations->count);
	assert_int_equal(all.completed, durations->count);
	assert_near(all.sum_ns, ticks_to_ns(sum, frequency), THREADS - 1);
	assert_int_equal(middles.count, has_buckets ? durations->count : 0);
	VEC_SORT(durations, compare_u64);
	VEC_SORT(&middles, compare_u64);
	for (size_t i = 0; i < middles.count; i++) {
		uint64_t ns = ticks_to_ns(durations->items[i], frequency);
		assert_near(middles.items[i], ns, ns / 100 + 1);
		if (!i)
			assert_int_equal(all.min_ns, ns);
		if (i + 1 == middles.count)
			assert_int_equal(all.max_ns, ns);
	}
}

static void check_events(const struct ingest *ingest, const struct history *history)
{
	const struct run_tables *tables = &ingest->tables;
	SCOPED(vec_free) vec_u64 times = { 0 };
	VEC_EACH (step, &history->steps)
		VEC_PUSH(&times, step->ticks << 1 | (step->kind == RECORD_ENTRY_WITH_ARGUMENT));
	VEC_SORT(&times, compare_u64);
	assert_int_equal(ingest->entry.events, times.count);
	assert_int_equal(tables->events.count, LESSER(times.count, ingest->options->max_events));
	assert_int_equal(ingest->entry.truncated, times.count > ingest->options->max_events);
	for (size_t i = 0; i < LESSER(tables->events.count, times.count); i++) {
		const struct event *event = &tables->events.items[i];
		assert_int_equal(event->ticks, times.items[i] >> 1);
		bool tied = (i && times.items[i - 1] >> 1 == event->ticks) ||
		            (i + 1 < times.count && times.items[i + 1] >> 1 == event->ticks);
		if (!tied)
			assert_int_equal(event->payload.count,
			                 times.items[i] % 2 * sizeof event->ticks);
		if (event->payload.count)
			assert_memory_equal(tables->payloads.items + event->payload.first,
			                    &event->ticks, sizeof event->ticks);
	}
}

// The store is never created: it reads as empty.
static void read_bytes(const struct text *bytes, struct ingest *ingest)
{
	bool recognised;
	assert_null(store_open("/nonexistent/store", STORE_CREATE, &ingest->store));
	ingest->path = "-";
	assert_null(input_open_memory(bytes->data, bytes->length, &ingest->input));
	assert_int_equal(error_report(ingest_read(ingest, &recognised)), 0);
	store_close(&ingest->store);
}

typedef void format_writer(struct writer *writer, struct history *history);

static void check_format(format_writer *write, unsigned versions)
{
	static const uint64_t frequencies[] = { NS_PER_SECOND, 2601000000, 24000000, 0 };
	uint64_t seeds = 20;
	if (getenv("TRACE_SEEDS"))
		assert_true(parse_decimal(getenv("TRACE_SEEDS"), &seeds));
	bool has_times = write != write_profile;
	for (uint64_t seed = 0; seed < seeds; seed++) {
		struct history history = { .seed = seed << 32 };
		history.ticks_per_second = has_times ? frequencies[draw(&history, 4)] : 0;
		history_generate(&history, 1 + draw(&history, seed % 4 ? 2000 : 30000), has_times);
		SCOPED(model_free) struct model model = { 0 };
		for (uint32_t thread = 0; thread < THREADS; thread++)
			model_thread(&history, thread, &model);

		struct writer writer = { { 0 },
			                 seed / versions % 2,
			                 (unsigned)(1 + seed % versions) };
		write(&writer, &history);
		struct ingest_options options = { .unbound = true,
			                          .max_events = draw(&history, 1500) };
		SCOPED(ingest_free) struct ingest ingest = { .options = &options };
		read_bytes(&writer.bytes, &ingest);

		check_nodes(&ingest.tables, &model, history.ticks_per_second);
		for (uint32_t id = 0; id < FUNCTIONS; id++)
			check_timings(&ingest.tables, id, &model.durations[id],
			              history.ticks_per_second, has_times);
		if (has_times)
			check_events(&ingest, &history);
		text_free(&writer.bytes);
		vec_free(&history.steps);
	}
}

static void basic_logs_match_the_model(void **state)
{
	(void)state;
	check_format(write_basic, 3);
}

static void shuffled_fdr_logs_match_the_model(void **state)
{
	(void)state;
	check_format(write_fdr, 5);
}

static void yaml_traces_match_the_model(void **state)
{
	(void)state;
	check_format(write_yaml, 3);
}

static void profiles_match_the_model(void **state)
{
	(void)state;
	check_format(write_profile, 1);
}

static void recursion_past_the_depth_limits_keeps_counts_and_time(void **state)
{
	(void)state;
	enum { CALLS = LIMIT_TRACED_PATH_DEPTH + 100 };
	struct history history = { .ticks_per_second = NS_PER_SECOND };
	for (uint64_t i = 0; i < 2ULL * CALLS; i++)
		VEC_PUSH(&history.steps,
		         (struct step){ 10 + i, 1, 0, i < CALLS ? RECORD_ENTRY : RECORD_EXIT });
	struct writer writer = { .version = 3 };
	write_basic(&writer, &history);
	struct ingest_options options = { .unbound = true };
	SCOPED(ingest_free) struct ingest ingest = { .options = &options };
	read_bytes(&writer.bytes, &ingest);

	uint64_t calls = 0, whole = 0;
	VEC_EACH (node, &ingest.tables.nodes) {
		calls += node->count;
		whole += node->self;
	}
	assert_int_equal(ingest.tables.nodes.count, LIMIT_TRACED_PATH_DEPTH);
	assert_int_equal(calls, CALLS);
	assert_int_equal(whole, 2 * CALLS - 1);
	assert_string_equal(VEC_LAST(&ingest.entry.caveats).code, "paths-cut");
	assert_int_equal(VEC_LAST(&ingest.entry.caveats).count, 100);
	text_free(&writer.bytes);
	vec_free(&history.steps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(basic_logs_match_the_model),
		cmocka_unit_test(shuffled_fdr_logs_match_the_model),
		cmocka_unit_test(yaml_traces_match_the_model),
		cmocka_unit_test(profiles_match_the_model),
		cmocka_unit_test(recursion_past_the_depth_limits_keeps_counts_and_time),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
