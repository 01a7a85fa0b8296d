// System calls that a tracer would disturb. A traced thread is woken even by a signal that it
// ignores, and some calls then fail with EINTR. They are started again, and end when they would
// have.
#pragma once

#include "indexer/record/ptrace/task.h"

// For the entry of a SYSCALL_WAIT. Gives whether its end must be seen.
bool waits_start(struct task *task);

// For a thread that a signal or an interrupt has woken, and that runs no handler.
void waits_restart(struct task *task, struct cpu *cpu);

// For a call that is about to be made again. Gives whether its time is up; if not, the thread is
// interrupted when it is.
bool waits_run_out(struct task *task, const struct syscall *call);

// Ends the restarted waits whose time is up, and sets `wake_at_ns` for the rest.
void waits_end_overdue(struct tasks *tasks);

// For a hook that has been hit. Gives whether it was taken out, as a process that waits very often
// cannot afford to stop each time.
bool waits_unhook(struct space *space, const struct mapping *mapping, uint64_t address);
