// What each mode of `record` does before and after the command runs.
#pragma once

#include "indexer/record/launch.h"

struct mode {
	// Changes how the command is started. May be NULL.
	struct error *(*prepare)(struct session *session, struct launch *launch);
	// Stores the runs.
	struct error *(*finish)(struct session *session, struct record_result *result);
};

extern const struct mode probe_mode; // and --mode sleds
extern const struct mode basic_mode;
extern const struct mode perf_mode;
