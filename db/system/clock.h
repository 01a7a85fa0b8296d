// The time, in nanoseconds.
#pragma once

#include <stdint.h>
#include <time.h>

static inline int64_t clock_read(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

// Since 1970.
static inline int64_t clock_now(void)
{
	return clock_read(CLOCK_REALTIME);
}

// For intervals: it never steps.
static inline int64_t clock_steady(void)
{
	return clock_read(CLOCK_MONOTONIC);
}
