// What `top` and `stacks` share: from their options to a profile.
#pragma once

#include "query/analysis/profile/profile.h"
#include "query/cli/command.h"

// clang-format off
#define PROFILE_OPTIONS \
	{ "event", "NAME", "What to measure: a perf event, or `xray` for traced time" }, \
	{ "thread", "TID", "Only this thread, by id or by a glob on its name; repeatable" }, \
	{ "own", NULL, "Fold the frames of the toolchain and of dependencies into their caller" }, \
	{ "restore", NULL, "Put back inlined frames, tail callers and skipped callers" }
// clang-format on

// A zeroed one is empty.
struct profile_request {
	struct selection selection;
	struct profile profile;
	bool restored;
	bool *shown; // for each of `profile.functions`: whether the filters pass it
};

// Also notes what the figures leave out.
MUST_USE struct error *profile_request_open(struct context *context,
                                            struct profile_request *request);
void profile_request_close(struct profile_request *request);

// Says that perf text without an event gives no times, and how to get them.
void note_unnamed_event(void);

// Appends "1.25 s traced in 1,204 calls, 2 runs", or the like for samples.
void profile_add_summary(struct text *out, const struct profile *profile, uint64_t weight,
                         uint64_t count);

// `part` as a percentage of `whole`; null if that is 0.
static inline struct cell cell_share(uint64_t part, uint64_t whole)
{
	return whole ? cell_real(100 * (double)part / (double)whole) : CELL_NULL;
}
