#include "db/base/memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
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
