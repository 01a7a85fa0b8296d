// What each mode of `record` does before, while and after the command runs.
#pragma once

#include "indexer/record/session/launch.h"
#include "indexer/record/session/session.h"

struct mode {
	bool is_traced; // its processes are followed through ptrace
	// Changes how the command is started.
	struct error *(*prepare)(struct session *session, struct launch *launch);
	// Is called at the session's `tick_ns`, and on request. May be NULL.
	void (*tick)(struct session *session);
	// Stores the runs.
	struct error *(*finish)(struct session *session, struct record_result *result);
};

extern const struct mode probe_mode; // and --mode sleds
extern const struct mode basic_mode;
extern const struct mode perf_mode;
