// The kernel has rules of its own for the signals of the first process of a pid namespace, and two
// of them change under a tracer. Both functions are for a thread that is stopped for `signal`.
#pragma once

#include "indexer/record/ptrace/task.h"

// Traced, it survives even its own faults, and would repeat one for ever. So it is left to repeat a
// fatal one untraced. Gives whether the task is gone.
bool first_process_crashes(struct task *task, int signal);

// Whether it is a SIGSTOP from inside the namespace, which must be dropped.
bool first_process_is_immune(const struct task *task, int signal);
