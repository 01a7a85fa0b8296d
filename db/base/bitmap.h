// A set of small numbers. Numbers at or past `size` are never members. A zeroed one is empty.
#pragma once

#include "db/base/memory.h"

struct bitmap {
	uint64_t *words;
	uint64_t size;
};

static inline struct bitmap bitmap_new(uint64_t size)
{
	return (struct bitmap){ xcalloc(size / 64 + 1, sizeof(uint64_t)), size };
}

static inline void bitmap_free(struct bitmap *bitmap)
{
	free(bitmap->words);
	*bitmap = (struct bitmap){ 0 };
}

static inline void bitmap_add(struct bitmap *bitmap, uint64_t number)
{
	if (number < bitmap->size)
		bitmap->words[number / 64] |= (uint64_t)1 << number % 64;
}

static inline bool bitmap_has(const struct bitmap *bitmap, uint64_t number)
{
	return number < bitmap->size && bitmap->words[number / 64] >> number % 64 & 1;
}

// Whether it has any of [first, first + count).
static inline bool bitmap_has_any(const struct bitmap *bitmap, uint64_t first, uint64_t count)
{
	uint64_t end = LESSER(first + count, bitmap->size);
	for (uint64_t at = first; at < end; at = (at | 63) + 1) {
		uint64_t rest = bitmap->words[at / 64] >> at % 64;
		if (rest)
			return at + (unsigned)__builtin_ctzll(rest) < end;
	}
	return false;
}
