// Makes a process's `status` and `stat` in /proc read as they would without a tracer.
#pragma once

#include "indexer/record/ptrace/task.h"

// For a path that a thread opens. If true, the descriptor is to become its `status_file`.
bool status_file_shows_tracing(const struct tasks *tasks, const char *path);

// For the exit of any call.
void status_file_follow(struct task *task, int64_t result);
