// From a trace's clock to nanoseconds.
#pragma once

#include "db/base/compiler.h"

#define NS_PER_SECOND UINT64_C(1000000000)

// To the nearest nanosecond. A frequency of 0 is read as 1 GHz.
static inline uint64_t ticks_to_ns(uint64_t ticks, uint64_t ticks_per_second)
{
	if (!ticks_per_second || ticks_per_second == NS_PER_SECOND)
		return ticks;
	unsigned __int128 ns = ((unsigned __int128)ticks * NS_PER_SECOND + ticks_per_second / 2) /
	                       ticks_per_second;
	return ns > UINT64_MAX ? UINT64_MAX : (uint64_t)ns;
}
