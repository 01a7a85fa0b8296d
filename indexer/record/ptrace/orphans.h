// The kernel sends SIGHUP and SIGCONT to a group with a stopped member when the last parent that
// could continue it ends. It would take the supervisor, which adopts orphans, for another such
// parent. So none are adopted from that end until the member goes on. They stay traced.
#pragma once

#include "indexer/record/ptrace/task.h"

// Say that it is stopped from when a signal may stop it: its parent can know before the supervisor.
void orphans_note_stopped(struct task *task, bool stopped);

// For each child of a thread that is about to end.
void orphans_note_child(const struct tasks *tasks, pid_t child);
