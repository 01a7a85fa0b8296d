// Steps aside. A process that cannot be watched safely gets its own code back and is detached, and
// what it could run from then on is in doubt.
#pragma once

#include "indexer/record/ptrace/task.h"

// Lets go of every thread that shares the task's memory, each at its next clean stop. `why` is a
// clause that follows the program's name.
void release_process(struct task *task, enum caveat_kind kind, const char *why);

// The same, where the doubt has been noted already.
void release_quietly(const struct task *task);

// For a thread that an interrupt has stopped, and whose fate is not to be watched. It is resumed,
// held, detached or lent. The task may be gone afterwards.
void release_proceed(struct task *task);

// Detaches a stopped thread at once, and forgets it.
void release_detach(struct task *task);

// Whether the file would lose its privileges by starting under this supervisor. If so, its doubts
// are noted.
bool release_for_privilege(struct session *session, pid_t process, const char *access);

// Each is for the entry of the task's call. False if the task is now held or gone.
bool release_exec_starts(struct task *task, const char *target);
bool release_ptrace_starts(struct task *task);

void release_ptrace_ends(struct task *task, int64_t result);

// Takes back the threads that were lent to this one.
void release_reclaim(struct task *borrower);

// For after a call that may have shut the supervisor out of the process.
void release_if_unreachable(struct task *task);

// For a new process, which the supervisor may have no descriptor to spare for.
void release_if_crowded(struct task *task);
