#include "indexer/record/ptrace/tracer.h"

#include "db/system/clock.h"
#include "db/system/stand_in.h"
#include "indexer/record/ptrace/burst.h"
#include "indexer/record/ptrace/loading.h"
#include "indexer/record/ptrace/orphans.h"
#include "indexer/record/ptrace/release.h"
#include "indexer/record/ptrace/signals.h"
#include "indexer/record/ptrace/syscalls.h"
#include "indexer/record/session/escapes.h"
#include "indexer/record/session/proc.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define CLEAR_HANDLERS ((uint64_t)1 << 32) // a flag of clone3()

void tracer_arm(struct tasks *tasks, pid_t child, const char *path)
{
	struct session *session = tasks->session;
	if (!proc_is_ours()) {
		escape_of_program(
		        session, child, path,
		        "ran unwatched, as /proc is missing or belongs to another pid namespace");
		return;
	}
	if (release_for_privilege(session, child, path))
		return;
	if (!tasks_seize(child)) {
		escape_of_program(
		        session, child, path,
		        arena_format(
		                &session->arena,
		                "ran unwatched, as ptrace is refused (%s): the recorder is itself being traced, or "
		                "kernel.yama.ptrace_scope or a seccomp filter forbids it",
		                strerror(errno)));
		return;
	}
	struct task *task = tasks_add(tasks, child);
	task->space = space_new(session, NULL, child);
	task_unshare_action(task);
	struct sigaction inherited;
	sigaction(SIGTRAP, NULL, &inherited);
	task->action->asked.handler = (uintptr_t)inherited.sa_handler;
}

static pid_t event_message(pid_t id)
{
	unsigned long message = 0;
	ptrace(PTRACE_GETEVENTMSG, id, NULL, &message);
	return (pid_t)message;
}

static void inherit(struct task *child, const struct task *parent, uint64_t flags)
{
	child->fate = FATE_WATCHED;
	child->process = flags & CLONE_THREAD ? parent->process : child->id;
	child->traps_blocked = parent->traps_blocked;
	child->sandboxed = parent->sandboxed;
	child->handlers = flags & CLONE_THREAD ? 0 : parent->handlers;
	child->action = parent->action;
	child->action->users++;
	if (!(flags & CLONE_SIGHAND))
		task_unshare_action(child);
	if (flags & CLEAR_HANDLERS)
		signals_reset_handlers(child);
	child->space = flags & CLONE_VM ? parent->space : space_copy(parent->space, child->id);
	if (flags & CLONE_VM)
		child->space->users++;
	// The copy may have been made before the parent's breakpoints were taken out.
	if (parent->space->released)
		release_quietly(child);
	release_if_crowded(child);
}

static void take_interrupt(struct task *task, int signal)
{
	bool is_group_stop = signal != SIGTRAP;
	orphans_note_stopped(task, is_group_stop);
	if (task->fate != FATE_RETURNING)
		signals_settle(task);
	if (task->fate != FATE_WATCHED)
		release_proceed(task);
	else if (is_group_stop)
		ptrace(PTRACE_LISTEN, task->id, NULL, NULL);
	else
		task_resume(task, 0);
}

// The child's first stop may come before its parent's event, or after.
static void claim_child(struct task *parent, pid_t id, int event)
{
	struct task *child = tasks_find(parent->tasks, id);
	siginfo_t news;
	// One that has been killed already is no longer ours to wait for.
	if (child ? child->fate != FATE_UNCLAIMED
	          : waitid(P_PID, (id_t)id, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
		return;
	child = child ? child : tasks_add(parent->tasks, id);
	inherit(child, parent, syscalls_clone_flags(parent, event));
	if (child->first_stop)
		take_interrupt(child, child->first_stop);
}

static bool is_still_at(pid_t id, int event)
{
	siginfo_t stop;
	return ptrace(PTRACE_GETSIGINFO, id, NULL, &stop) == 0 && stop.si_code >> 8 == event;
}

static void take_clone(struct task *parent, int event)
{
	pid_t id = event_message(parent->id);
	// Once the parent has been killed, the message is its exit status.
	if (!is_still_at(parent->id, event))
		return;
	claim_child(parent, id, event);
	task_resume(parent, 0);
}

// A parent that is killed as it forks never reports its child, but still lists it.
static void leave_children(struct task *parent)
{
	SCOPED(free_string) char *name = xformat("task/%d/children", parent->id);
	SCOPED(text_free) struct text children = { 0 };
	proc_read(parent->id, name, &children);
	pid_t id;
	for (char *rest = children.data; rest && (id = (pid_t)strtol(rest, &rest, 10));) {
		claim_child(parent, id, PTRACE_EVENT_FORK);
		orphans_note_child(parent->tasks, id);
	}
}

static void take_exec(struct tasks *tasks, pid_t id)
{
	struct task *task = tasks_find(tasks, event_message(id)), *leader = tasks_find(tasks, id);
	if (!task)
		return;
	if (leader && leader != task)
		task_remove(leader);
	task_rename(task, id);
	bool leaving = task->space->released;
	task_unshare_action(task);
	signals_reset_handlers(task);
	signals_read_mask(task);
	loading_begin_program(task);
	task->status_file = -1;
	task->kind = SYSCALL_EXEC;
	if (leaving)
		release_quietly(task);
	else if (task->space->memory < 0)
		release_process(task, CAVEAT_PROCESS_ESCAPED,
		                "cannot be read by this user, and ran unwatched");
	task_resume(task, 0);
}

static void take_end(struct task *task, pid_t id, bool stopped)
{
	if (task)
		orphans_note_stopped(task, false);
	if (task && task->space && stopped) {
		burst_leave_stub(task);
		leave_children(task);
	}
	if (task)
		release_reclaim(task);
	if (stopped)
		ptrace(PTRACE_DETACH, id, NULL, NULL);
	if (task)
		task_remove(task);
}

static void take_status(struct tasks *tasks, pid_t id, int status)
{
	struct task *task = tasks_find(tasks, id);
	int event = status >> 16, signal = WSTOPSIG(status);
	if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT) {
		take_end(task, id, WIFSTOPPED(status));
	} else if (event == PTRACE_EVENT_EXEC) {
		take_exec(tasks, id);
	} else if (!task) {
		task = tasks_add(tasks, id);
		task->fate = FATE_UNCLAIMED;
		task->first_stop = signal;
		task->appeared_ns = clock_steady();
	} else if (event == PTRACE_EVENT_STOP) {
		take_interrupt(task, signal);
	} else if (event) {
		take_clone(task, event);
	} else if (signal == (SIGTRAP | 0x80)) {
		syscalls_take_stop(task);
	} else {
		orphans_note_stopped(task, signal == SIGSTOP || signal_stops(signal));
		signals_take(task, signal);
	}
}

// The kernel names the newest thread that has stopped, so a few busy ones would starve the others.
pid_t tracer_poll(struct tasks *tasks, int *status)
{
	if (tasks->all.count > 1) {
		const struct task *next = tasks->all.items[tasks->turn++ % tasks->all.count];
		if (waitpid(next->id, status, __WALL | WNOHANG) > 0)
			return next->id;
	}
	return waitpid(-1, status, __WALL | WNOHANG);
}

void tracer_take(struct tasks *tasks, pid_t id, int status)
{
	for (; id; id = tasks->deferred_id, status = tasks->deferred_status) {
		tasks->deferred_id = 0;
		take_status(tasks, id, status);
	}
}

// A parent that is killed twice does not even stop as it ends. Killing its unclaimed child, which
// has not run yet, is as if the parent had been killed a moment sooner.
void tracer_tidy(struct tasks *tasks)
{
	const int64_t patience_ns = 10000000000;
	VEC_EACH (task, &tasks->all)
		if ((*task)->fate == FATE_UNCLAIMED &&
		    clock_steady() - (*task)->appeared_ns > patience_ns)
			kill((*task)->id, SIGKILL);
}

void tracer_disarm(struct tasks *tasks, enum caveat_kind kind, const char *why)
{
	VEC_EACH (task, &tasks->all)
		if ((*task)->space)
			release_process(*task, kind, why);
}
