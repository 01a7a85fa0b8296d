// Allocation that cannot fail: without memory the process says so and exits with status 4.
#pragma once

#include "db/base/compiler.h"

#include <stdarg.h>
#include <stdlib.h>

#define ALLOCATES MUST_USE __attribute__((returns_nonnull))

_Noreturn void out_of_memory(void);

// Says that tens of megabytes are about to be filled, which huge pages make far cheaper. It does
// nothing under a limit on memory.
void memory_expect_bulk(void);

// Says that all of these bytes are about to be written. One call for their pages costs less than a
// fault for each.
void memory_expect_writes(void *bytes, size_t size);

ALLOCATES void *xmalloc_array(size_t count, size_t size);
ALLOCATES void *xcalloc_array(size_t count, size_t size);
ALLOCATES void *xrealloc_array(void *memory, size_t count, size_t size);
ALLOCATES char *xstring_copy(const char *text);
ALLOCATES PRINTF(1, 2) char *xformat(const char *format, ...);
ALLOCATES PRINTF(1, 0) char *xvformat(const char *format, va_list arguments);

// Macros, because libiberty exports functions of these names that exit with status 1.
#define xmalloc(size) xmalloc_array(1, size)
#define xcalloc(count, size) xcalloc_array(count, size)
#define xstrdup(text) xstring_copy(text)

// For SCOPED(): frees the pointer that `variable` points to, of any type.
static inline void free_pointer(void *variable)
{
	free(*(void **)variable);
}

static inline void free_string(char **variable)
{
	free(*variable);
}

// For SCOPED(): closes a file descriptor unless it is negative.
void close_descriptor(const int *descriptor);
