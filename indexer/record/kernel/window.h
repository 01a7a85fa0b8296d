// One stretch of time in which a file is watched, and whether it covers processes from their start.
// What a process ran before the window is unknown, and so is what its parent ran before it forked.
#pragma once

#include "indexer/record/kernel/processes.h"
#include "indexer/record/kernel/uprobes.h"
#include "indexer/record/recording/recording.h"

enum coverage {
	COVERAGE_LATE,    // a process from before the window still runs
	COVERAGE_WAITING, // none does, and none has started since
	COVERAGE_HIDDEN,  // a process that /proc does not show has hit probes without starting
	COVERAGE_WHOLE,
};

struct window {
	struct run_id id;
	int64_t started_at;
	enum coverage coverage;
	bool continues;            // it began as the one before it ended
	bool was_in_use;           // by a process in sight, while the probes were being placed
	size_t early_count;        // processes that were running as it began
	struct census early;       // those of them, and of their forks, that may still be
	uint64_t starts;           // of processes, before the ones that would count
	int64_t unexplained_since; // on the steady clock: when a hit was found, and no start; or 0
};

// Begins now, with all probes in place on the open `file`.
void window_begin(struct window *window, int file, struct activity activity);

// Notes the processes that have ended or started.
void window_update(struct window *window, int file, struct activity activity);

// Gives a recording of one object its id and start, and makes it complete or says why it is not.
void window_describe(const struct window *window, struct recording *recording, struct arena *arena);

void window_free(struct window *window);
