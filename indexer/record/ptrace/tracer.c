#include "indexer/record/ptrace/tracer.h"

#include "db/base/clock.h"
#include "indexer/record/ptrace/loading.h"
#include "indexer/record/ptrace/release.h"
#include "indexer/record/ptrace/signals.h"
#include "indexer/record/ptrace/syscalls.h"
#include "indexer/record/session/escapes.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define CLEAR_HANDLERS ((uint64_t)1 << 32) // a flag of clone3()

void tracer_arm(struct tasks *tasks, pid_t child, const char *path)
{
	struct session *session = tasks->session;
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
}

static void take_interrupt(struct task *task, int signal)
{
	bool is_group_stop = signal != SIGTRAP;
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
static void take_clone(struct task *parent, int event)
{
	pid_t id = event_message(parent->id);
	if (!id)
		return;
	struct task *child = tasks_find(parent->tasks, id);
	int first_stop = child ? child->first_stop : 0;
	siginfo_t news;
	// One that has been killed already is no longer ours to wait for.
	if (child || waitid(P_PID, (id_t)id, &news, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0) {
		child = child ? child : tasks_add(parent->tasks, id);
		inherit(child, parent, syscalls_clone_flags(parent, event));
	}
	if (first_stop)
		take_interrupt(child, first_stop);
	task_resume(parent, 0);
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
		signals_take(task, signal);
	}
}

void tracer_take(struct tasks *tasks, pid_t id, int status)
{
	for (; id; id = tasks->deferred_id, status = tasks->deferred_status) {
		tasks->deferred_id = 0;
		take_status(tasks, id, status);
	}
}

// A parent that is killed as it forks never reports its child. Killing that child, which has not
// run yet, is as if the parent had been killed a moment sooner.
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
