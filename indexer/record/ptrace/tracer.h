// Watches a command and all that it starts, through ptrace. docs/internals/recorder.md says why
// this way.
#pragma once

#include "indexer/record/ptrace/task.h"

// Starts to trace a child that is about to exec `path`. If it cannot, the session gets the doubt.
void tracer_arm(struct tasks *tasks, pid_t child, const char *path);

// As waitpid() for any thread or child, without blocking. Each thread gets its turn.
pid_t tracer_poll(struct tasks *tasks, int *status);

// Deals with what waitpid() reported of a thread. Hits go straight to the session's watches.
void tracer_take(struct tasks *tasks, pid_t id, int status);

// For when nothing has happened for a while.
void tracer_tidy(struct tasks *tasks);

// Begins to give every process its own code back; that is done when no task is left. `why` is a
// clause that follows a program's name.
void tracer_disarm(struct tasks *tasks, enum caveat_kind kind, const char *why);
