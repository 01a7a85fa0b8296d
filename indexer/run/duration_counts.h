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

static inline uint32_t duration_bucket_of(uint64_t ticks, uint64_t ns_per_tick)
{
	return bucket_of((uint64_t)(((unsigned __int128)ticks * ns_per_tick + (1U << 31)) >> 32));
}

void duration_counts_add(struct duration_counts *counts, uint32_t histogram, uint32_t bucket,
                         uint64_t count);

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
