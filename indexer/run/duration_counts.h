// Histograms of call durations for many functions at once, in memory that follows the number of
// buckets in use. A zeroed one is empty, and needs a frequency before the first duration.
#pragma once

#include "db/records/histogram.h"

struct duration_count {
	uint64_t key;   // the histogram's number, then the bucket's
	uint64_t count; // 0 in a free slot
};

struct duration_counts {
	struct duration_count *slots;
	size_t used;
	unsigned capacity_bits;
	uint64_t ns_per_tick; // with 32 bits of fraction
};

void duration_counts_set_frequency(struct duration_counts *counts, uint64_t ticks_per_second);
void duration_counts_free(struct duration_counts *counts);

// The rare part of duration_counts_add().
void duration_counts_add_key(struct duration_counts *counts, uint64_t key);

static inline size_t duration_home(const struct duration_counts *counts, uint64_t key)
{
	return key * 0x9e3779b97f4a7c15 >> (64 - counts->capacity_bits);
}

static inline void duration_counts_add(struct duration_counts *counts, uint32_t histogram,
                                       uint64_t ticks)
{
	unsigned __int128 ns = ((unsigned __int128)ticks * counts->ns_per_tick + (1U << 31)) >> 32;
	uint64_t key = (uint64_t)(histogram + 1) << 32 | bucket_of((uint64_t)ns);
	struct duration_count *slot = &counts->slots[duration_home(counts, key)];
	if (LIKELY(slot->key == key))
		slot->count++;
	else
		duration_counts_add_key(counts, key);
}

static inline uint32_t duration_histogram(const struct duration_count *count)
{
	return (uint32_t)(count->key >> 32) - 1;
}

static inline uint32_t duration_bucket(const struct duration_count *count)
{
	return (uint32_t)count->key;
}

// How many durations of all histograms are below about `ns`.
uint64_t duration_counts_below(const struct duration_counts *counts, uint64_t ns);

// Leaves the first `used` slots sorted by histogram and bucket. No duration may be added after.
void duration_counts_sort(struct duration_counts *counts);
