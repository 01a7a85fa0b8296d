// Remarks for people, on standard error. Control characters in them are made visible, so a
// name from a file cannot drive the terminal. Safe to call from any thread.
#pragma once

#include "db/base/compiler.h"

#include <stdio.h>

PRINTF(1, 2) void note(const char *format, ...);    // "note: ..."
PRINTF(1, 2) void warning(const char *format, ...); // "warning: ..."
PRINTF(1, 2) void remark(const char *format, ...);  // no prefix: summaries

// "sledmap: text", then each line of `hint` (or NULL), indented.
void note_failure(const char *text, const char *hint);

// Shows a line that the next remark or progress line replaces; NULL clears it. Prints nothing
// unless standard error is a terminal.
void note_progress(const char *line);

// Whether `stream` is a terminal that may be coloured.
bool stream_has_colour(FILE *stream);

// The ending of a plural noun: "" for 1, else "s".
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
