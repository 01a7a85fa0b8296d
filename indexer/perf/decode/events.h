// The events of a perf.data file, and the layout that each gives to its records.
#pragma once

#include "db/io/cursor.h"
#include "indexer/perf/fold/sample_stream.h"

#include <linux/perf_event.h>

struct perf_event {
	struct perf_event_attr attributes; // zero where the file's version of it is shorter
	const char *name;
	uint32_t measure; // NONE until it has a sample
};

// One counter of an event: one for each CPU or thread.
struct perf_counter {
	uint32_t event;
};

// A zeroed one is empty.
struct perf_events {
	VEC(struct perf_event) list;
	VEC(struct perf_counter) counters;
	struct map counter_rows; // by id
	vec_u64 last_values;     // what a sample last read of a counter
	struct map value_rows;   // by counter and thread
	struct arena arena;
};

void perf_events_free(struct perf_events *events);

// `ids` holds 8 bytes for each of its counters.
MUST_USE struct error *perf_events_add(struct perf_events *events, struct cursor attributes,
                                       struct cursor ids);

// Takes the names from an EVENT_DESC feature, or one from an EVENT_UPDATE record.
void perf_events_describe(struct perf_events *events, struct cursor feature);
void perf_events_update(struct perf_events *events, struct cursor record);

// The counter with that id, or NULL.
struct perf_counter *perf_events_counter(const struct perf_events *events, uint64_t id);

// What a counter has gained since a sample last read it. Threads that inherit it count apart,
// under one id.
uint64_t perf_counter_gain(struct perf_events *events, const struct perf_counter *counter,
                           uint32_t tid, uint64_t value);

bool perf_event_is_clock(const struct perf_event *event);

// Whether the kernel walked the user's stack by frame pointers.
bool perf_event_has_chains(const struct perf_event *event);

// Whether its callers are in the processor's last branch records.
bool perf_event_has_branch_stacks(const struct perf_event *event);

// What follows a record's header. Unlike a cursor, it is passed in registers.
struct record_body {
	const uint8_t *bytes;
	size_t size;
};

// When a record of the kernel's was written; 0 if it does not say.
uint64_t perf_record_time(const struct perf_events *events, uint32_t type, struct record_body body);

// The cursors borrow from the record, and are empty where it has no such part.
struct perf_sample {
	struct perf_event *event;
	uint32_t pid, tid;
	uint64_t ip, period;
	struct cursor readings;  // of counters; see perf_sample_next_reading()
	struct cursor chain;     // 8-byte addresses and markers, leaf first
	struct cursor registers; // of a 64-bit thread: those in the event's `sample_regs_user`
	struct cursor stack;     // from the stack pointer up
};

// False if the record is too short for its fields, or is of no known event.
bool perf_sample_parse(const struct perf_events *events, struct record_body record,
                       struct perf_sample *sample);

// Takes the next counter's id and value off `sample->readings`.
bool perf_sample_next_reading(struct perf_sample *sample, uint64_t *id, uint64_t *value);
