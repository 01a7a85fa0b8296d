// Keeps the earliest events of a stream that is not in time order, in memory that follows the
// limit and not the stream.
#pragma once

#include "db/tables/run.h"

struct earliest_events {
	VEC(struct event) events; // in stream order
	vec_u8 payloads;
	uint64_t limit;
	bool closed;     // `limit` events up to `cutoff` are held
	uint64_t cutoff; // in ticks
};

void earliest_events_init(struct earliest_events *earliest, uint64_t limit);
void earliest_events_free(struct earliest_events *earliest);

static inline bool earliest_events_want(const struct earliest_events *earliest, uint64_t ticks)
{
	return !earliest->closed || ticks < earliest->cutoff;
}

// `data` is the payload of a custom or typed event.
void earliest_events_add(struct earliest_events *earliest, struct event event, const uint8_t *data,
                         uint32_t size);

// Gives an argument to the thread's latest event, which was at `ticks`, if that is kept.
void earliest_events_add_argument(struct earliest_events *earliest, uint32_t thread, uint64_t ticks,
                                  uint64_t argument);

// Moves the events, by time with ties in stream order, and their payloads into `tables`.
void earliest_events_finish(struct earliest_events *earliest, struct run_tables *tables);
