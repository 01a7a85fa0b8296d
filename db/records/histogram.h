// Durations in buckets that widen with their size: 64 to each power of two, so a bucket's middle
// is within 0.8% of every duration in it. The scale is fixed, so histograms of any runs add up.
#pragma once

#include "db/base/compiler.h"

enum { BUCKET_BITS = 6, BUCKET_COUNT = (64 - BUCKET_BITS + 1) << BUCKET_BITS };

static inline uint32_t bucket_of(uint64_t ns)
{
	unsigned shift = 63 - BUCKET_BITS - (unsigned)__builtin_clzll(ns | 1U << BUCKET_BITS);
	return (shift << BUCKET_BITS) + (uint32_t)(ns >> shift);
}

static inline uint64_t bucket_middle_ns(uint32_t bucket)
{
	if (bucket < 2U << BUCKET_BITS)
		return bucket;
	unsigned shift = ((bucket >> BUCKET_BITS) - 1) & 63;
	uint64_t lowest = (uint64_t)(bucket - (shift << BUCKET_BITS)) << shift;
	return lowest + ((uint64_t)1 << shift) / 2;
}
