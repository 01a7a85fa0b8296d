// `watch`: records, through the kernel, every process that runs some files. Each file gets a run of
// its own for each window of time. docs/reference/watching.md is the manual.
#pragma once

#include "db/base/error.h"
#include "db/base/vec.h"

// Times are in nanoseconds.
struct watch_options {
	vec_string paths; // files and directories
	vec_u32 pids;
	const char *store_directory; // NULL with `plans`, which need no store
	vec_string plans;            // plan files, and directories of them
	const char *keep;            // a directory for recordings, or NULL
	vec_string tags, debug_directories;
	int64_t command_at; // since 1970: marks its runs as those of one command
	int64_t every, renew;
	int64_t duration; // 0 goes on until SIGINT, SIGTERM or SIGHUP
	bool force;
};

// Says on standard error what it is watching, and what it has stored. It leaves the signals that it
// waits for blocked.
MUST_USE struct error *watch_run(const struct watch_options *options);
