// Numbers and paths as people read them.
#pragma once

#include "db/base/text.h"

struct figure {
	char text[32];
};

struct figure figure_count(uint64_t count); // "1,204"
struct figure figure_bytes(uint64_t bytes); // "312 B", "4.1 KiB"
struct figure figure_ns(uint64_t ns);       // "87 ns", "1.25 ms"
struct figure figure_date(int64_t seconds); // "2026-01-31T09:30:00Z"

// `path` relative to the working directory, when it is below that or below its parent, as the
// source is from a build directory. The result lasts until the thread's next call.
const char *path_for_display(const char *path);
