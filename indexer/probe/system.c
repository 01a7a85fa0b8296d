#include "indexer/probe/system.h"

#include <fcntl.h>

#if defined(__x86_64__)
#define JUMP_REACH ((uintptr_t)1 << 31)
#else
#define JUMP_REACH ((uintptr_t)1 << 27)
#endif

uintptr_t page_size = 4096;

void *map_memory(uintptr_t hint, size_t size, long descriptor)
{
	int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
	long address = SYSTEM(mmap, hint, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
	return address < 0 ? NULL : (void *)address;
}

void *map_near(uintptr_t start, uintptr_t end, size_t size, long descriptor)
{
	// Below first: the heap grows above a program. A hint that is taken sends the mapping to
	// where the libraries are, which suits a library.
	for (int above = 0; above < 2; above++) {
		for (uintptr_t gap = size + page_size; gap < JUMP_REACH; gap *= 2) {
			if (!above && gap > start)
				break;
			uintptr_t hint = above ? start + JUMP_REACH - gap : start - gap;
			void *memory = map_memory(hint & -page_size, size, descriptor);
			uintptr_t at = (uintptr_t)memory;
			if (!memory || GREATER(at + size, end) - LESSER(at, start) < JUMP_REACH)
				return memory;
			SYSTEM(munmap, memory, size);
		}
	}
	return NULL;
}

bool protect(uintptr_t start, uintptr_t end, int protection)
{
	start &= -page_size;
	return SYSTEM(mprotect, start, end - start, protection) == 0;
}

void append(char *buffer, size_t size, const char *text)
{
	size_t at = 0;
	while (buffer[at])
		at++;
	while (*text && at + 1 < size)
		buffer[at++] = *text++;
	buffer[at] = 0;
}

void append_decimal(char *buffer, size_t size, uint32_t value)
{
	char digits[11] = { 0 }, *first = digits + 10;
	do
		*--first = (char)('0' + value % 10);
	while (value /= 10);
	append(buffer, size, first);
}

void append_absolute(char *buffer, size_t size, const char *path)
{
	if (path[0] != '/' && SYSTEM(getcwd, buffer, size) > 0)
		append(buffer, size, "/");
	append(buffer, size, path);
}

bool real_path(const char *path, char *buffer, size_t size)
{
	long file = SYSTEM(openat, AT_FDCWD, path, O_PATH | O_CLOEXEC);
	if (file < 0)
		return false;
	char link[32] = "/proc/self/fd/";
	append_decimal(link, sizeof link, (uint32_t)file);
	long length = SYSTEM(readlinkat, AT_FDCWD, link, buffer, size - 1);
	SYSTEM(close, file);
	buffer[GREATER(length, 0)] = 0;
	return length > 0;
}

const char *after_prefix(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

const char *after_last(const char *text, const char *part)
{
	const char *rest = NULL;
	for (; text && *text; text++)
		if (after_prefix(text, part))
			rest = after_prefix(text, part);
	return rest;
}

// The volatile pointers keep the compiler from turning these loops into calls to themselves.
void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile uint8_t *)to)[i] = ((const uint8_t *)from)[i];
	return to;
}

void *memset(void *to, int value, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((volatile uint8_t *)to)[i] = (uint8_t)value;
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const volatile uint8_t *one = left, *other = right;
	for (size_t i = 0; i < size; i++)
		if (one[i] != other[i])
			return one[i] - other[i];
	return 0;
}
