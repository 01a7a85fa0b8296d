// A traced thread is woken even by a signal that it ignores, which cuts short a long write, or a
// read that was to fill its buffer. The thread is made to transfer the rest.
#pragma once

#include "indexer/record/ptrace/task.h"

// For a thread that a signal or an interrupt has woken, and that runs no handler.
void transfer_resume(struct task *task, const struct cpu *cpu);

// If the thread is transferring such a rest, takes it back to the end of its own call. `result` is
// that of the rest, or 0 if that has not begun.
void transfer_return(struct task *task, int64_t result);

// TCP reports an error once, and not to a call that has made progress. If a rest has taken it,
// these give it to the call that was to get it. They are for the entry and the exit of any call.
void transfer_owed_error_starts(struct task *task);
void transfer_owed_error_ends(struct task *task, int64_t result);
