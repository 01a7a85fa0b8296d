// The kept events of the selected runs, merged in time order and joined to functions. Ties keep
// the order of the file, and between runs that of ingesting.
#pragma once

#include "query/analysis/profile/profile.h"
#include "query/analysis/selection/filter.h"

// Borrowed until the next event.
struct timeline_event {
	uint64_t seq, t_ns; // counted from the first event, whatever the filters leave out
	uint64_t ticks;     // in `timeline.ticks_per_second`
	const struct run_entry *run;
	const struct thread *thread;
	uint32_t track; // a number for the thread of this run, from 0
	const struct event *event;
	const uint8_t *payload;
	const struct profile_function *function; // NULL for a custom or typed event
	const char *object; // the file name of the binary that it ran in, or NULL
	uint32_t xray_id;   // as logged, with its object's number
};

// A zeroed one is empty.
struct timeline {
	const struct filter *filter;
	const vec_u32 *tids; // only these, unless it is empty
	struct profile names;
	VEC(struct timeline_run) runs;
	vec_u32 heap; // of runs with events left, the earliest first
	const struct run_entry *first_run;
	uint64_t ticks_per_second; // that of the runs if they agree, else 1 GHz
	uint64_t first_ticks, next_seq;
	uint64_t kept, total; // events in the store, and in the logs
	uint32_t tracks;
};

// Borrows its arguments. Fails if one of `tids` is in no selected run.
MUST_USE struct error *timeline_open(struct selection *selection, const struct filter *filter,
                                     const vec_u32 *tids, struct timeline *timeline);
void timeline_close(struct timeline *timeline);

bool timeline_is_filtered(const struct timeline *timeline);

// The next event that passes the filters; false at the end.
bool timeline_next(struct timeline *timeline, struct timeline_event *event);

static inline size_t event_argument_count(const struct timeline_event *event)
{
	return event->function ? event->event->payload.count / sizeof(uint64_t) : 0;
}

// Appends the arguments in decimal.
void event_add_arguments(struct text *out, const struct timeline_event *event,
                         const char *separator);

// Appends the payload of a custom or typed event: as it is if that is text, else with \xNN.
void event_add_data(struct text *out, const struct timeline_event *event);
