// Memory for data that dies together. A zeroed arena is empty. Not for sharing between threads.
#pragma once

#include "db/base/memory.h"

struct arena {
	struct arena_block *blocks;
	char *next;
	size_t left, block_size;
};

// Starts a block of just this size: for one of thousands of arenas whose need is known.
void arena_reserve(struct arena *arena, size_t size);

// Zeroed, and aligned for any record.
ALLOCATES void *arena_alloc(struct arena *arena, size_t count, size_t size);
ALLOCATES char *arena_string(struct arena *arena, const char *text);
ALLOCATES char *arena_substring(struct arena *arena, const char *text, size_t length);
ALLOCATES PRINTF(2, 3) char *arena_format(struct arena *arena, const char *format, ...);

// Leaves the arena empty and usable.
void arena_free(struct arena *arena);
