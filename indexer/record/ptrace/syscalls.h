// What the supervisor does when a thread enters or leaves a system call, or starts another thread.
#pragma once

#include "indexer/record/ptrace/task.h"

// Deals with the stop. The task may be gone afterwards.
void syscalls_take_stop(struct task *task);

// The flags of the clone that the task is in, which `event` reported.
uint64_t syscalls_clone_flags(const struct task *task, int event);
