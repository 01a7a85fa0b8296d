// The GNU attributes and small macros that every file uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

// Calls `release(&variable)` when the variable leaves scope. Initialise it at once.
#define SCOPED(release) __attribute__((cleanup(release)))

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// The absent row, in any field that holds a row number.
#define NONE UINT32_MAX

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

// -1, 0 or 1, for sort functions.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
