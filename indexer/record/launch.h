// Finds the command, and starts it with the probe library in its environment.
#pragma once

#include "indexer/record/session.h"

#include <signal.h>

// The file that `name` runs, searched for as a shell does. On failure `*status` is 126 or 127.
MUST_USE struct error *program_find(struct arena *arena, const char *name, const char **path,
                                    int *status);

// The library of that name, beside this executable or in ../lib/sledmap; or NULL.
const char *probe_library_find(struct arena *arena, const char *name);

struct launch {
	const char *path;
	vec_string arguments;
	vec_string variables; // "NAME=value", set on top of this process's environment
};

void launch_free(struct launch *launch);

// Adds `addition` to the variable's present value, with `separator` between them.
void launch_extend(struct launch *launch, struct arena *arena, const char *name,
                   const char *separator, const char *addition);

// The signal state that this process started with, and that the command must start with too.
struct inherited_signals {
	sigset_t mask;
	struct sigaction child_action;
};

// On failure to exec, `*status` is 126 or 127.
MUST_USE struct error *launch_start(const struct session *session, const struct launch *launch,
                                    const struct inherited_signals *signals, pid_t *child,
                                    int *status);
