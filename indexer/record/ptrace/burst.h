// A burst spares a process the stops for its first hits. Once they have cost about as much as a
// burst does, most breakpoints of a mapping give way to the jumps of stubs.h. That is only for a
// process with one thread, and it ends before any system call that could tell.
#pragma once

#include "indexer/record/ptrace/task.h"

// For a thread that has hit a probe of that mapping, and is ready to go on.
void burst_count_trap(struct task *task, struct mapping *mapping);

// Whether a burst is on, and must end before the call of the hook that the thread has reached.
bool burst_must_end(const struct task *task);

// Some hooks serve only to end a burst. If that is one and none is on, takes it out and gives true.
bool burst_unhook(const struct space *space, const struct mapping *mapping, uint64_t address);

// Gives the process its own pages back. `signal` is as for task_inject().
void burst_end(struct task *task, int signal);

// Takes a stopped thread out of any stub, so that no handler sees it there, and notes the hit that
// it was about to log.
void burst_leave_stub(const struct task *task);
