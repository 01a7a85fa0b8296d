// Binary search without a branch on the data, which would be mispredicted half the time.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// How many of `count` sorted keys of `key_size` bytes, `stride` bytes apart, are below `key`.
static inline uint32_t keys_below(const void *keys, uint32_t count, size_t stride, size_t key_size,
                                  uint64_t key)
{
	enum { NEAR_BYTES = 256 };
	const char *first = keys;
	uint64_t middle = 0;
	for (size_t half; (half = count / 2); count -= (uint32_t)half) {
		// Without a branch to guess, nothing else asks early for the next step's key.
		if (half * stride > NEAR_BYTES) {
			__builtin_prefetch(first + half / 2 * stride);
			__builtin_prefetch(first + half / 2 * stride + half * stride);
		}
		memcpy(&middle, first + half * stride, key_size);
		first += half * stride & -(size_t)(middle < key);
	}
	if (!count)
		return 0;
	memcpy(&middle, first, key_size);
	return (uint32_t)((size_t)(first - (const char *)keys) / stride) + (middle < key);
}

// The same for rows that are sorted by a 32-bit first field.
static inline uint32_t rows_below(const void *rows, uint32_t count, size_t row_size, uint64_t key)
{
	return keys_below(rows, count, row_size, sizeof(uint32_t), key);
}

// How many rows, sorted by a 64-bit first field, have at most `key` there.
static inline size_t rows_up_to(const void *rows, size_t count, size_t row_size, uint64_t key)
{
	return key == UINT64_MAX ? count
	                         : keys_below(rows, (uint32_t)count, row_size, sizeof key, key + 1);
}
