// Keeps up with the code in a process: arms each file as it is mapped, before any of it can run,
// and steps back where the program handles its own code.
#pragma once

#include "indexer/record/ptrace/task.h"

// For a thread that has just replaced its program, and again as it leaves exec.
void loading_begin_program(struct task *task);
void loading_arm_program(struct task *task);

// Each `starts` is for the entry of the task's call, and says whether its end must be seen.
bool loading_map_starts(const struct task *task);
void loading_map_ends(struct task *task, uint64_t address);
void loading_unmap_starts(struct task *task);
bool loading_protect_starts(struct task *task);
void loading_protect_ends(struct task *task);
