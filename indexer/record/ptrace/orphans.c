#include "indexer/record/ptrace/orphans.h"

#include <sys/prctl.h>
#include <unistd.h>

void orphans_note_stopped(struct task *task, bool stopped)
{
	if (task->stopped && !stopped)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	task->stopped = stopped;
}

void orphans_note_child(const struct tasks *tasks, pid_t child)
{
	pid_t group = getpgid(child);
	if (group == getpgrp())
		return;
	VEC_EACH (task, &tasks->all)
		if ((*task)->stopped && getpgid((*task)->id) == group)
			prctl(PR_SET_CHILD_SUBREAPER, 0);
}
