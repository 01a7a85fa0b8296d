// The library's whole runtime. It links no C library: its code runs inside signal handlers and
// inside libc's own system calls, where it must leave errno, locks and vector registers alone.
#pragma once

#include "db/base/compiler.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define EXPORTED __attribute__((visibility("default")))
#define FROM_ASSEMBLY __attribute__((used))

// Gives the kernel's result: a negated errno on failure.
static inline long system_call(long number, long a, long b, long c, long d, long e, long f)
{
#if defined(__x86_64__)
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
	__asm__ volatile("syscall"
	                 : "+a"(number)
	                 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
	                 : "rcx", "r11", "memory");
	return number;
#else
	register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;
	__asm__ volatile("svc #0"
	                 : "+r"(x0)
	                 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
	                 : "memory");
	return x0;
#endif
}

// SYSTEM(close, descriptor)
#define SYSTEM(...) SYSTEM_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYSTEM_PADDED(name, a, b, c, d, e, f, ...)                                                 \
	system_call(__NR_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

extern uintptr_t page_size;

// NULL on failure. Without a descriptor (-1) the memory is private and zeroed.
void *map_memory(uintptr_t hint, size_t size, long descriptor);

// As map_memory(), within reach of a direct jump from anywhere in [start, end).
void *map_near(uintptr_t start, uintptr_t end, size_t size, long descriptor);

// Changes every page that [start, end) touches.
bool protect(uintptr_t start, uintptr_t end, int protection);

// These append to the string in a buffer of `size` bytes, and cut what does not fit.
void append(char *buffer, size_t size, const char *text);
void append_decimal(char *buffer, size_t size, uint32_t value);
void append_absolute(char *buffer, size_t size, const char *path);

// The file's name as the recorder sees it, whose /proc/self is another, and whose /lib is too when
// this process is under qemu.
bool real_path(const char *path, char *buffer, size_t size);

// What follows `prefix` in `text`, or NULL.
const char *after_prefix(const char *text, const char *prefix);

// What follows the last `part` in `text` (or NULL), or NULL.
const char *after_last(const char *text, const char *part);

// The compiler calls these too.
void *memcpy(void *restrict to, const void *restrict from, size_t size);
void *memset(void *to, int value, size_t size);
int memcmp(const void *left, const void *right, size_t size);
