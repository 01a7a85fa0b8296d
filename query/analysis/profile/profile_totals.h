// A profile's figures for each function.
#pragma once

#include "query/analysis/profile/profile.h"

// The durations of a function's calls, in nanoseconds. Traced profiles only.
struct durations {
	uint64_t completed; // calls with a duration; the other fields mean nothing if it is 0
	uint64_t sum_ns;    // a recursive call counts at every level
	bool spread_known;  // false if some input had only sums
	uint64_t min_ns, median_ns, p90_ns, p99_ns, max_ns;
};

struct function_totals {
	uint64_t calls;       // traced: entry records
	uint64_t self, total; // weights; `total` counts a function once on each path
	uint64_t self_samples, total_samples;
	unsigned kinds; // bit N: it has a node of enum frame_kind N. 0: it is on no path.
	struct durations durations;
};

struct profile_totals {
	struct function_totals *functions; // for each of `profile.functions`
	uint64_t weight, count;            // of the whole profile
};

void profile_totals_compute(const struct profile *profile, struct profile_totals *totals);
void profile_totals_free(struct profile_totals *totals);

struct profile_caller {
	uint32_t function; // in `profile.functions`
	uint64_t count;    // calls, or samples taken in or below the callee
};

typedef VEC(struct profile_caller) caller_list;

// Appends the functions directly above `function` on some path, most frequent first.
void profile_callers(const struct profile *profile, uint32_t function, caller_list *callers);
