// Finds the command and starts it.
#pragma once

#include "indexer/record/session/options.h"
#include "indexer/record/session/relay.h"

// The file that `name` runs, searched for as a shell does. On failure `*status` is 126 or 127.
MUST_USE struct error *program_find(struct arena *arena, const char *name, const char **path,
                                    int *status);

struct launch {
	const char *path;
	vec_string arguments;
	vec_string variables;             // "NAME=value", set on top of this process's environment
	uint64_t thread_signal_action[4]; // as the kernel has it
	pid_t child;
	int channel; // to the child, until it calls exec
};

// Call it before any thread is started.
void launch_init(struct launch *launch);
void launch_free(struct launch *launch);

// Adds `addition` to the variable's present value, with `separator` between them.
void launch_extend(struct launch *launch, struct arena *arena, const char *name,
                   const char *separator, const char *addition);

// Starts the child, which calls exec only after launch_proceed().
MUST_USE struct error *launch_fork(struct launch *launch, const struct inherited_signals *signals);
void launch_proceed(const struct launch *launch);

// For when the child has ended. If it could not exec, `*status` is 126 or 127.
MUST_USE struct error *launch_finish(const struct launch *launch, int *status);
