// What `record` is asked to do, and what comes of it.
#pragma once

#include "db/catalog/store.h"
#include "indexer/batch/binary_index.h"

enum record_mode { RECORD_PROBE, RECORD_SLEDS, RECORD_BASIC, RECORD_PERF };

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct record_options {
	enum record_mode mode;
	vec_string command;
	struct index_options indexing; // its tags are also the runs'
	vec_string included, excluded; // globs on the paths of objects
	const char *keep;              // a directory for the recordings, or NULL
	bool wait;                     // for the command's last descendant
	bool split;                    // a run for each execution of a program
	int64_t every_ns;              // how often the run so far is stored; 0 for never
};

// A zeroed one is empty.
struct record_result {
	int wait_status;    // the command's, as waitpid() gives it
	int failure_status; // EXIT_CANNOT_RUN or EXIT_NOT_FOUND, with an error; else 0
	run_list runs;
	vec_string kept; // paths
	struct arena arena;
};

static inline void record_result_free(struct record_result *result)
{
	run_list_free(&result->runs);
	vec_free(&result->kept);
	arena_free(&result->arena);
}
