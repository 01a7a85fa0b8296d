// Histograms of call durations for many functions at once, in memory that follows the number of
// buckets in use. A zeroed one is empty, and needs a frequency before the first duration.
#pragma once

#include "db/records/histogram.h"

#include <float.h>
#include <string.h>

struct duration_count {
	uint64_t key;   // the histogram's number, then the bucket's
	uint64_t count; // 0 in a free slot
};

struct duration_counts {
	struct duration_count *slots;
	size_t used;
	unsigned capacity_bits;
	double ns_per_tick;
};

void duration_counts_set_frequency(struct duration_counts *counts, uint64_t ticks_per_second);
void duration_counts_free(struct duration_counts *counts);

// As bucket_of(), in a third of the instructions: a double's exponent and leading bits are the same
// scale. A damaged log's duration of 2^63 ticks or more counts as none.
static inline uint32_t duration_bucket_of(uint64_t ticks, double ns_per_tick)
{
	double ns = (double)(int64_t)ticks * ns_per_tick + 0.5;
	uint64_t bits;
	memcpy(&bits, &ns, sizeof bits);
	uint32_t bucket = (uint32_t)(bits >> (DBL_MANT_DIG - 1 - BUCKET_BITS)) -
	                  ((DBL_MAX_EXP - 2 + BUCKET_BITS) << BUCKET_BITS);
	if (LIKELY(bucket - (1U << BUCKET_BITS) < BUCKET_COUNT - (1U << BUCKET_BITS)))
		return bucket;
	return ns < 0 ? 0 : ns < 1U << BUCKET_BITS ? (uint32_t)ns : BUCKET_COUNT - 1;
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
