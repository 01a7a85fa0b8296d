// What changed between two selections, function by function.
#pragma once

#include "query/analysis/diff/matching.h"
#include "query/analysis/lists/function_list.h"
#include "query/analysis/profile/profile.h"

enum change_kind {
	CHANGE_ADDED,
	CHANGE_REMOVED,
	CHANGE_CHANGED,
	CHANGE_SLED_GAINED,
	CHANGE_SLED_LOST,
	CHANGE_NOW_INLINED_AWAY,
	CHANGE_NO_LONGER_INLINED_AWAY,
	CHANGE_NEWLY_RAN,
	CHANGE_NO_LONGER_RAN,
	CHANGE_SLOWER,
	CHANGE_FASTER,
	CHANGE_KIND_COUNT
};

enum { TIME_CHANGES = 1 << CHANGE_SLOWER | 1 << CHANGE_FASTER };

// "added", "sled-lost" and so on.
const char *change_name(enum change_kind kind);

// All that one side has under one key. Several rows share one when a template is rolled up,
// or when only a hash tells Rust's instances apart.
struct diff_state {
	bool present;
	uint32_t shown; // the member that stands for it, as a row of the list's `members`
	struct verdict verdict;
	uint8_t form; // enum form
	bool instrumented, calls_known;
	uint32_t owner_flags; // as in `listed_function`
	bool timed;           // it is on some call path of the side's profile
	uint64_t size, calls;
	uint64_t self_ns, total_ns; // the mean of the timed runs
};

struct diff_pair {
	struct diff_state sides[SIDE_COUNT];
	bool code_differs;
};

struct change {
	enum change_kind kind;
	const struct diff_pair *pair;
};

struct diff_options {
	unsigned kinds;           // bit N: list changes of kind N
	bool undecided;           // any move to or from `ran` is a change, proved or not
	double threshold_percent; // for slower and faster
};

// A zeroed one is empty.
struct diff {
	struct function_list lists[SIDE_COUNT];
	VEC(struct change) changes; // by kind, then as the lists are ordered
	const char *measure;        // what timed both sides, or NULL
	uint64_t time_ns[SIDE_COUNT];
	uint64_t undecided;         // functions that ran on one side, where the other cannot tell
	uint64_t unmatched_inlined; // inlined-away functions that the other side could not show
	uint64_t hidden,
	        ignored; // changed functions that are hidden by default, or in the ignore file

	struct filter everything;
	struct matching matching;
	VEC(struct diff_pair) pairs;
	struct map pair_rows;
};

// A function passes `filter` if it does on either side. Borrows `selections` and `filter`.
MUST_USE struct error *diff_build(struct selection selections[SIDE_COUNT],
                                  const struct filter *filter, const struct diff_options *options,
                                  struct diff *diff);
void diff_free(struct diff *diff);

// The build, and the strings, of the member that stands for one side of a pair.
const struct build *diff_shown_build(const struct diff *diff, const struct diff_pair *pair,
                                     enum side side);
void diff_describe(const struct diff *diff, const struct diff_pair *pair, enum side side,
                   bool with_name, struct function_text *text);
