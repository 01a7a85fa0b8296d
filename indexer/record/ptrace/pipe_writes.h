// A traced thread is woken even by a signal that it ignores, which cuts a long write short. For a
// pipe, the thread is made to write the rest. A socket would lose a pending error that way.
#pragma once

#include "indexer/record/ptrace/task.h"

// For a thread that a signal or an interrupt has woken, and that runs no handler.
void pipe_write_resume(struct task *task, const struct cpu *cpu);

// If the thread is writing such a rest, takes it back to the end of its own call. `result` is that
// of the rest, or 0 if that has not begun.
void pipe_write_return(struct task *task, int64_t result);
