// Seccomp filters that the program installs. The supervisor puts a SIGTRAP action back by having
// the process call rt_sigaction(), so one whose filter would forbid that is let go before it has
// it.
#pragma once

#include "indexer/record/ptrace/task.h"

// For the entry of prctl() or seccomp(). False if the call is put off, and the task dealt with.
bool sandbox_call_starts(struct task *task);
