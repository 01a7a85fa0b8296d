#include "db/base/memory.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

void out_of_memory(void)
{
	static atomic_flag exiting = ATOMIC_FLAG_INIT;
	while (atomic_flag_test_and_set(&exiting))
		pause();
	fputs("sledmap: out of memory\n"
	      "  Raise the memory limit (ulimit -v), or use fewer --jobs.\n",
	      stderr);
	exit(4);
}

void memory_expect_bulk(void)
{
#if defined(MADV_HUGEPAGE) && defined(M_TOP_PAD)
	enum { HUGE_BYTES = 128 << 20, LARGEST_BLOCK = 32 << 20, USUAL_PAD = 128 << 10 };
	static atomic_flag done = ATOMIC_FLAG_INIT;
	struct rlimit space, data;
	if (atomic_flag_test_and_set(&done) || getrlimit(RLIMIT_AS, &space) != 0 ||
	    getrlimit(RLIMIT_DATA, &data) != 0 || (space.rlim_cur & data.rlim_cur) != RLIM_INFINITY)
		return;
	// Large blocks come from the heap, which grows once, far ahead of its use.
	mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK);
	mallopt(M_ARENA_MAX, 1); // else other threads have heaps of their own, with small pages
	mallopt(M_TRIM_THRESHOLD, 2 * HUGE_BYTES);
	mallopt(M_TOP_PAD, HUGE_BYTES);
	char *start = sbrk(0);
	start += -(uintptr_t)start % (uintptr_t)getpagesize();
	void *volatile growth = malloc(LARGEST_BLOCK / 2);
	free(growth);
	mallopt(M_TOP_PAD, USUAL_PAD);
	char *end = sbrk(0);
	if (end > start)
		madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
#endif
}

void memory_expect_writes(void *bytes, size_t size)
{
#ifdef MADV_POPULATE_WRITE
	size_t page = (size_t)getpagesize(), skipped = -(uintptr_t)bytes % page;
	if (size > skipped + 4 * page)
		madvise((char *)bytes + skipped, (size - skipped) / page * page,
		        MADV_POPULATE_WRITE);
#else
	(void)bytes, (void)size;
#endif
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xmalloc_array(size_t count, size_t size)
{
	return xrealloc_array(NULL, count, size);
}

void *xcalloc_array(size_t count, size_t size)
{
	return checked(calloc(GREATER(count, 1), GREATER(size, 1)));
}

void *xrealloc_array(void *memory, size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes))
		out_of_memory();
	return checked(realloc(memory, GREATER(bytes, 1)));
}

char *xstring_copy(const char *text)
{
	return checked(strdup(text));
}

char *xvformat(const char *format, va_list arguments)
{
	char *text;
	if (vasprintf(&text, format, arguments) < 0)
		out_of_memory();
	return text;
}

char *xformat(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text = xvformat(format, arguments);
	va_end(arguments);
	return text;
}

void close_descriptor(const int *descriptor)
{
	if (*descriptor >= 0)
		close(*descriptor);
}
