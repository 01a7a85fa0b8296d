#include "db/base/arena.h"

#include <string.h>

// Blocks double, so that ten thousand small arenas and one huge one are both cheap.
enum { FIRST_BLOCK = 256, LARGEST_BLOCK = 1 << 20, ALIGNMENT = 8 };

struct arena_block {
	struct arena_block *previous;
};

void arena_reserve(struct arena *arena, size_t size)
{
	if (size > SIZE_MAX / 2)
		out_of_memory();
	struct arena_block *block = xmalloc(sizeof *block + size);
	block->previous = arena->blocks;
	arena->blocks = block;
	arena->next = (char *)(block + 1);
	arena->left = size;
}

static char *take(struct arena *arena, size_t size, size_t alignment)
{
	size_t padding = -(uintptr_t)arena->next & (alignment - 1);
	if (!arena->blocks || size > arena->left || padding > arena->left - size) {
		size_t doubled = GREATER(arena->block_size * 2, FIRST_BLOCK);
		arena->block_size = LESSER(doubled, LARGEST_BLOCK);
		arena_reserve(arena, GREATER(size, arena->block_size));
		padding = 0;
	}
	char *memory = arena->next + padding;
	arena->next = memory + size;
	arena->left -= padding + size;
	return memory;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes))
		out_of_memory();
	return memset(take(arena, bytes, ALIGNMENT), 0, bytes);
}

char *arena_substring(struct arena *arena, const char *text, size_t length)
{
	char *copy = take(arena, length + 1, 1);
	if (length)
		memcpy(copy, text, length);
	copy[length] = 0;
	return copy;
}

char *arena_string(struct arena *arena, const char *text)
{
	return arena_substring(arena, text, strlen(text));
}

char *arena_format(struct arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	SCOPED(free_string) char *text = xvformat(format, arguments);
	va_end(arguments);
	return arena_string(arena, text);
}

void arena_free(struct arena *arena)
{
	while (arena->blocks) {
		struct arena_block *previous = arena->blocks->previous;
		free(arena->blocks);
		arena->blocks = previous;
	}
	*arena = (struct arena){ 0 };
}
