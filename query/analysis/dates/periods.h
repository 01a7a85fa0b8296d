// Divides the runs of one binary by time, so that each part can be judged alone.
#pragma once

#include "query/analysis/selection/selection.h"

// Times are in nanoseconds since 1970.
struct period {
	struct subject subject; // with only this period's runs
	int64_t ended_at;
	int64_t watched_from; // the earliest start of a run that watched the binary; 0 if none did
	bool estimated;       // some run has no window, and is dated by its ingest
};

// A zeroed one is empty.
struct periods {
	VEC(struct period) list; // oldest first
	VEC(struct subject_run) runs;
};

enum period_size {
	PERIODS_FINE,   // each run if they are few, else the runs that ended on one day
	PERIODS_COARSE, // as large as they can be
};

// No period has runs that ended on both sides of `cutoff`.
void periods_find(const struct selection *selection, const struct subject *subject,
                  enum period_size size, int64_t cutoff, struct periods *periods);
void periods_free(struct periods *periods);

struct watched_time {
	int64_t ns;
	bool began_before; // some window did not start after `from`
};

// How much of the time from `from` to `to` lies in the window of some run that watched a subject.
struct watched_time time_watched(const struct selection *selection, int64_t from, int64_t to);
