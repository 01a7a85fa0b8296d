// Errors are values: NULL is success. Each layer adds what it knows, and `main` prints once:
// "run.xray: offset 0x40: record is cut short", then the next step on a line of its own.
#pragma once

#include "db/base/compiler.h"

// Each kind's value is the exit status it leads to, but damage to a store exits as ERR_SYSTEM.
enum error_kind { ERR_GATE = 1, ERR_USAGE = 2, ERR_INPUT = 3, ERR_SYSTEM = 4, ERR_DAMAGE };

struct error {
	enum error_kind kind;
	char *text;
	char *hint; // the next step, or NULL; may span lines
};

#define TRY(call)                                                                                  \
	do {                                                                                       \
		struct error *failure_ = (call);                                                   \
		if (failure_)                                                                      \
			return failure_;                                                           \
	} while (0)

#define NEVER_NULL __attribute__((returns_nonnull))

MUST_USE NEVER_NULL PRINTF(2, 3) struct error *error_new(enum error_kind kind, const char *format,
                                                         ...);

// Appends ": " and the text of errno.
MUST_USE NEVER_NULL PRINTF(2, 3) struct error *error_errno(enum error_kind kind, const char *format,
                                                           ...);

// Prefixes the text of `err` with "...: " and returns it. NULL passes through.
MUST_USE PRINTF(2, 3) struct error *error_wrap(struct error *err, const char *format, ...);

// Adds a line to the next step of `err` and returns it. NULL passes through.
MUST_USE PRINTF(2, 3) struct error *error_hint(struct error *err, const char *format, ...);

void error_free(struct error *err);

// Prints `err` on standard error, frees it and returns its exit status; 0 for NULL.
int error_report(struct error *err);

// Reports `err` and exits, running the atexit handlers. Only for what no caller can recover
// from: no memory, or a damaged store met in the middle of a query.
_Noreturn void error_exit(struct error *err);
