#include "indexer/perf/decode/samples.h"

// Newer than some distributions' kernel headers.
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

// A guest's or a hypervisor's addresses are looked up in the space of a process that cannot exist.
static const struct address_space *space_in(struct record_reader *reader, uint64_t context,
                                            uint32_t pid)
{
	if (context != PERF_CONTEXT_USER)
		pid = context == PERF_CONTEXT_KERNEL ? KERNEL_PID : KERNEL_PID - 1;
	return processes_space(&reader->processes, pid);
}

// False if the stack goes on beyond the chain.
static bool add_chain(struct record_reader *reader, const struct perf_sample *sample,
                      uint64_t context)
{
	const uint8_t *entries = sample->chain.data;
	size_t count = sample->chain.size / sizeof(uint64_t);
	// Marks cut the chain into stretches, and name the context of the one that follows.
	for (size_t start = 0, end; start <= count; start = end + 1) {
		uint64_t mark = 0;
		for (end = start; end < count; end++) {
			memcpy(&mark, entries + end * sizeof mark, sizeof mark);
			if (mark >= PERF_CONTEXT_MAX)
				break;
		}
		if (end > start)
			processes_add_frames(
			        &reader->processes, space_in(reader, context, sample->pid),
			        entries + start * sizeof mark, end - start, 0, &reader->frames);
		if (mark == CONTEXT_USER_DEFERRED)
			return false;
		context = mark;
	}
	size_t limit = sample->event->attributes.sample_max_stack;
	return reader->frames.count != (limit ? limit : USUAL_STACK_LIMIT);
}

static bool find_frames(struct record_reader *reader, const struct perf_sample *sample,
                        uint16_t misc)
{
	unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	uint64_t context = mode == PERF_RECORD_MISC_USER     ? PERF_CONTEXT_USER
	                   : mode == PERF_RECORD_MISC_KERNEL ? PERF_CONTEXT_KERNEL
	                                                     : PERF_CONTEXT_GUEST;
	reader->frames.count = 0;
	bool is_whole = add_chain(reader, sample, context);
	bool chain_stops_at_kernel = sample->event->attributes.exclude_callchain_user;
	if (sample->registers.size && chain_stops_at_kernel) {
		if (!reader->unwinder)
			reader->unwinder = unwinder_new(&reader->processes,
			                                kernel_is_running(&reader->kernel));
		is_whole = unwinder_walk(reader->unwinder, sample, &reader->frames);
	}
	if (!reader->frames.count)
		processes_add_frames(&reader->processes, space_in(reader, context, sample->pid),
		                     (const uint8_t *)&sample->ip, 1, 0, &reader->frames);
	return is_whole;
}

static void add_to_event(struct record_reader *reader, struct perf_event *event, uint64_t weight,
                         struct sample *sample)
{
	struct run_entry *entry = &reader->stream.ingest->entry;
	if (event->measure == NONE) {
		event->measure = (uint32_t)entry->measures.count;
		VEC_PUSH(&entry->measures, (struct measure){ "", perf_event_is_clock(event) });
	}
	sample->measure = event->measure;
	sample->weight = weight;
	sample_stream_add(&reader->stream, sample);
}

// 0 for a sample that depends on more than its chain, or that counts for several events.
static uint64_t fingerprint_of(const struct record_reader *reader, const struct perf_sample *sample,
                               uint16_t misc)
{
	if (sample->registers.size || sample->readings.size)
		return 0;
	uint64_t event = (uint64_t)(sample->event - reader->events.list.items);
	uint64_t setting = hash_combine(map_key(sample->pid, sample->tid),
	                                reader->process_changes << 32 | event << 16 | misc);
	return hash_combine(setting, sample->ip) ^
	       hash_bytes(sample->chain.data, sample->chain.size);
}

static void add_sample(struct record_reader *reader, struct taken_sample *taken)
{
	struct perf_sample *parsed = &taken->parsed;
	struct sample sample = { .cut = !find_frames(reader, parsed, taken->misc),
		                 .fingerprint = taken->fingerprint };
	sample.thread = processes_thread(&reader->processes, parsed->pid, parsed->tid);
	sample.frames = reader->frames.items;
	sample.depth = reader->frames.count;

	// With `:S`, each counter that the sample read has a sample of what it gained.
	bool has_readings = false;
	for (uint64_t id, value; perf_sample_next_reading(parsed, &id, &value);
	     has_readings = true) {
		const struct perf_counter *counter = perf_events_counter(&reader->events, id);
		uint64_t gain =
		        counter ? perf_counter_gain(&reader->events, counter, parsed->tid, value)
		                : 0;
		if (gain)
			add_to_event(reader, &reader->events.list.items[counter->event], gain,
			             &sample);
	}
	if (!has_readings)
		add_to_event(reader, parsed->event, parsed->period, &sample);
}

void samples_settle(struct record_reader *reader)
{
	for (size_t i = 0; i < reader->taken_count; i++) {
		struct taken_sample *taken = &reader->taken[i];
		if (!sample_stream_repeat(&reader->stream, taken->fingerprint,
		                          taken->parsed.period))
			add_sample(reader, taken);
	}
	reader->stream.ingest->entry.records += reader->taken_count;
	reader->taken_count = 0;
}

bool samples_take(struct record_reader *reader, uint16_t misc, struct record_body body)
{
	struct taken_sample *taken = &reader->taken[reader->taken_count];
	if (!perf_sample_parse(&reader->events, body, &taken->parsed))
		return false;
	taken->misc = misc;
	taken->fingerprint = fingerprint_of(reader, &taken->parsed, misc);
	sample_stream_expect(&reader->stream, taken->fingerprint);
	if (++reader->taken_count == COUNT_OF(reader->taken))
		samples_settle(reader);
	return true;
}
