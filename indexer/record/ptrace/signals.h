// Breakpoints, and the program's own signals.
//
// The kernel forces a breakpoint's SIGTRAP on a thread: if that signal is blocked or ignored, it
// unblocks it and resets its action. So the supervisor keeps track of both, by reading them after
// whatever could change them, and puts them back.
//
// To ignore a signal discards it wherever it is pending, and a thread that lost a breakpoint's
// would go on in the middle of an instruction. So beside other threads the kernel is never told to
// ignore SIGTRAP, and the supervisor drops it instead.
#pragma once

#include "indexer/record/ptrace/task.h"

// Deals with a thread that is stopped for a signal, and resumes it. The task may be gone
// afterwards.
void signals_take(struct task *task, int signal);

// For a thread that an interrupt has stopped.
void signals_settle(struct task *task);

void signals_read_mask(struct task *task);

// Before and after rt_sigaction().
bool signals_action_starts(struct task *task);
void signals_action_ends(struct task *task, int64_t result);

// After an exec, which keeps only an action that ignores.
void signals_reset_handlers(struct task *task);

// Gives the kernel the program's action again, if it may have lost it.
void signals_restore_action(struct task *task);

// Whether a breakpoint's signal is on its way to the thread.
bool signals_trap_is_pending(const struct task *task);
