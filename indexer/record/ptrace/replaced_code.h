// Code whose pages are dropped, or replaced as for huge pages. What comes in their place may have
// been read from the file, and then has no breakpoints.
#pragma once

#include "indexer/record/ptrace/task.h"

// For the entry of mmap(), mremap(), shmat(), madvise() and mprotect(). Gives whether the call's
// end must be seen, which is when the new code is in place.
bool replaced_code_note(const struct task *task);

// Arms the mappings that are marked as replaced. Shared pages are disarmed instead.
void replaced_code_arm(struct task *task);
