// The supervisor reads each file that a process runs or maps. If a traced process serves that file
// through FUSE, each would wait for the other, and not even SIGKILL would end them. So the server
// is let go first.
#pragma once

#include "indexer/record/ptrace/task.h"

// For a path that a thread opens or runs.
void file_servers_note_path(struct tasks *tasks, const char *path);

// For the entry of a call that runs or maps the file. False if it is put off: the task makes its
// call again later.
bool file_servers_clear_way(struct task *task, const char *access);
