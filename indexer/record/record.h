// Runs a command, indexes what it loads, and stores what ran. docs/record.md is the manual.
#pragma once

#include "db/catalog/store.h"

enum record_mode { RECORD_PROBE, RECORD_SLEDS, RECORD_BASIC, RECORD_PERF };

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct record_options {
	enum record_mode mode;
	vec_string command;
	vec_string tags;
	vec_string included, excluded; // globs on the paths of objects
	vec_string debug_directories;
	const char *keep; // a directory for the recordings, or NULL
};

// A zeroed one is empty.
struct record_result {
	int wait_status;    // the command's, as waitpid() gives it
	int failure_status; // EXIT_CANNOT_RUN or EXIT_NOT_FOUND, with an error; else 0
	run_list runs;
	vec_string kept; // paths
	struct arena arena;
};

// The command shares this process's streams, and gets the signals that are sent to it.
MUST_USE struct error *record_command(struct store *store, const struct record_options *options,
                                      struct record_result *result);
void record_result_free(struct record_result *result);
