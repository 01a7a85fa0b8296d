// The stack machine's inner loop. Nearly every record of a long log enters a path that has been
// met before or leaves the top frame. Those are folded here, with the thread's state in registers;
// trace_fold.c takes any other, and would do the same with these.
#pragma once

#include "indexer/xray/fold/trace_fold.h"

// Folds records until one is unusual, and returns how many. None of them may be a wanted event.
size_t fold_usual_records(struct trace_fold *fold, struct fold_thread *thread,
                          const struct trace_record *records, const struct trace_record *end);

// No context is NONE, so a zeroed slot matches nothing.
static inline uint64_t edge_key(uint32_t context, uint32_t id)
{
	return map_key(id, ~context);
}

static inline size_t edge_slot(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - KNOWN_EDGE_BITS);
}

// Counts a duration that lies outside the tally's window, and may open one.
void tally_add_outlier(struct trace_fold *fold, struct tally *tally, uint32_t bucket);

// Moves the window's counts to the fold's durations.
void tally_close_window(struct trace_fold *fold, struct tally *tally);

static inline void tally_add_duration(struct trace_fold *fold, struct tally *tally, uint64_t ticks,
                                      double ns_per_tick)
{

	if (UNLIKELY(ticks < tally->min))
		tally->min = ticks;
	if (UNLIKELY(ticks > tally->max))
		tally->max = ticks;
	uint32_t bucket = duration_bucket_of(ticks, ns_per_tick);
	if (LIKELY(bucket - tally->window_first < tally->window_size))
		tally->window[bucket - tally->window_first]++;
	else
		tally_add_outlier(fold, tally, bucket);
}
