// Watches sleds on AArch64, where one has room to set a byte of shared memory by itself. That takes
// no signal, so it also works in a program that qemu translates.
#pragma once

#include "indexer/record/ptrace/task.h"

// For a thread that is leaving a system call. False if the memory could not be shared.
bool sled_stores_arm(struct task *task, const struct mapping *mapping);

// Makes the sleds in [start, end) jump over themselves again.
void sled_stores_disarm(const struct space *space, const struct mapping *mapping, uint64_t start,
                        uint64_t end);
