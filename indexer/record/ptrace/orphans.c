#include "indexer/record/ptrace/orphans.h"

#include "indexer/record/session/proc.h"

#include <sys/prctl.h>
#include <unistd.h>

void orphans_note_stopped(struct task *task, bool stopped)
{
	if (task->stopped && !stopped)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	task->stopped = stopped;
}

static bool has_child_in(const struct task *parent, pid_t group)
{
	VEC_EACH (task, &parent->tasks->all)
		if (getpgid((*task)->id) == group &&
		    proc_status_number((*task)->id, "PPid", 10) == (uint64_t)parent->process)
			return true;
	return false;
}

void orphans_note_end(const struct task *parent)
{
	VEC_EACH (task, &parent->tasks->all)
		if ((*task)->stopped && getpgid((*task)->id) != getpgrp() &&
		    has_child_in(parent, getpgid((*task)->id)))
			prctl(PR_SET_CHILD_SUBREAPER, 0);
}
