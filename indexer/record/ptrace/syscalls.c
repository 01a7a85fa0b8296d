#include "indexer/record/ptrace/syscalls.h"

#include "indexer/record/ptrace/file_servers.h"
#include "indexer/record/ptrace/loading.h"
#include "indexer/record/ptrace/release.h"
#include "indexer/record/ptrace/replaced_code.h"
#include "indexer/record/ptrace/sandbox.h"
#include "indexer/record/ptrace/signals.h"
#include "indexer/record/ptrace/status_file.h"
#include "indexer/record/ptrace/transfers.h"
#include "indexer/record/ptrace/waits.h"
#include "indexer/record/session/proc.h"
#include "indexer/record/session/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/audit.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

// Linux 5.3 has these, and the headers of older C libraries do not.
enum { GET_SYSCALL_INFO = 0x420e, STOP_AT_ENTRY = 1 };
struct syscall_stop {
	uint8_t kind;
	uint32_t architecture;
	uint64_t pc, sp;
	union {
		struct syscall call;
		int64_t result;
	};
};

static uint64_t clone_flags(const struct task *task)
{
	uint64_t flags = task->call.arguments[0];
	if (task->kind == SYSCALL_CLONE3 &&
	    !space_read(task->space, task->call.arguments[0], &flags, sizeof flags))
		return 0;
	return flags;
}

uint64_t syscalls_clone_flags(const struct task *task, int event)
{
	if (task->kind == SYSCALL_CLONE || task->kind == SYSCALL_CLONE3)
		return clone_flags(task);
	if (event == PTRACE_EVENT_CLONE)
		return CLONE_VM | CLONE_SIGHAND | CLONE_THREAD;
	return event == PTRACE_EVENT_VFORK ? CLONE_VM : 0;
}

// A child that was not traced would die of its first breakpoint.
static void keep_child_traced(struct task *task)
{
	uint64_t flags = clone_flags(task);
	if (!(flags & CLONE_UNTRACED) || task->space->released)
		return;
	flags &= ~(uint64_t)CLONE_UNTRACED;
	if (task->kind == SYSCALL_CLONE3)
		space_write(task->space, task->call.arguments[0], &flags, sizeof flags);
	else
		cpu_put_first_argument(task->id, flags);
}

static bool job_has_member(const struct tasks *tasks)
{
	VEC_EACH (task, &tasks->all)
		if (getpgid((*task)->id) == getpgrp())
			return true;
	return false;
}

// For `kill -- -$$`. Gives whether the signal goes to the job instead.
static bool redirect_kill(const struct task *task)
{
	pid_t command = task->space->session->child;
	if ((pid_t)task->call.arguments[0] != -command || !relay_leads_for(command) ||
	    !job_has_member(task->tasks) || !proc_share_pid_namespace(task->id, getpid()))
		return false;
	cpu_put_first_argument(task->id, (uint64_t)-getpgrp());
	relay_dodge((int)task->call.arguments[1]);
	return true;
}

// AArch64 has the result in the place of the argument.
static void redirected_kill_ends(const struct task *task)
{
	relay_rejoin();
	if (HOST_MACHINE == EM_X86_64)
		cpu_put_first_argument(task->id, task->call.arguments[0]);
}

static bool is_xray_log(const struct session *session, const char *path)
{
	return session->log_prefix && starts_with(path, session->log_prefix);
}

static void read_opened_path(const struct task *task, char *path, size_t size)
{
	space_read_string(task->space, task->call.arguments[task->kind == SYSCALL_OPEN_AT], path,
	                  size);
}

static bool open_starts(const struct task *task)
{
	char path[PATH_MAX];
	read_opened_path(task, path, sizeof path);
	file_servers_note_path(task->tasks, path);
	return status_file_shows_tracing(task->tasks, path) ||
	       is_xray_log(task->space->session, path);
}

static void open_ends(struct task *task, int descriptor)
{
	struct session *session = task->space->session;
	char path[PATH_MAX];
	read_opened_path(task, path, sizeof path);
	if (is_xray_log(session, path))
		VEC_PUSH(&session->logs, (struct xray_log){ arena_string(&session->arena, path),
		                                            task->space->execution });
	else
		task->status_file = descriptor;
}

// Gives whether the call's end must be seen.
static bool call_starts(struct task *task)
{
	switch (task->kind) {
	case SYSCALL_MAP:
		return loading_map_starts(task);
	case SYSCALL_UNMAP:
		loading_unmap_starts(task);
		return false;
	case SYSCALL_PROTECT:
		return loading_protect_starts(task);
	case SYSCALL_REMAP:
	case SYSCALL_ATTACH:
	case SYSCALL_FORK:
	case SYSCALL_ADVISE:
	case SYSCALL_SECCOMP:
	case SYSCALL_ENDS_BURST:
		return false;
	case SYSCALL_SET_ACTION:
		return signals_action_starts(task);
	case SYSCALL_SET_MASK:
		return task->call.arguments[1] != 0;
	case SYSCALL_CLONE:
	case SYSCALL_CLONE3:
		keep_child_traced(task);
		return true;
	case SYSCALL_PRCTL:
		return (int)task->call.arguments[0] == PR_SET_DUMPABLE;
	case SYSCALL_OPEN:
	case SYSCALL_OPEN_AT:
		return open_starts(task);
	case SYSCALL_KILL:
		return redirect_kill(task);
	case SYSCALL_WAIT:
		return waits_start(task);
	default:
		return true;
	}
}

static void call_succeeds(struct task *task, int64_t result)
{
	switch (task->kind) {
	case SYSCALL_MAP:
		loading_map_ends(task, (uint64_t)result);
		break;
	case SYSCALL_PROTECT:
		loading_protect_ends(task);
		break;
	case SYSCALL_EXEC:
	case SYSCALL_EXEC_AT:
		loading_arm_program(task);
		release_if_crowded(task);
		break;
	case SYSCALL_PRCTL:
	case SYSCALL_CHANGE_USER:
		release_if_unreachable(task);
		break;
	case SYSCALL_OPEN:
	case SYSCALL_OPEN_AT:
		open_ends(task, (int)result);
		break;
	default:
		break;
	}
}

static void take_exit(struct task *task, int64_t result)
{
	if (result != -EINTR && !(result > 0 && task->rest.under_way && task->rest.has_deadline))
		task->wait = (struct timed_wait){ 0 };
	transfer_return(task, result);
	transfer_owed_error_ends(task, result);
	status_file_follow(task, result);
	if (task->kind == SYSCALL_SIGNAL_RETURN && task->handlers)
		task->handlers--;
	if (task->kind == SYSCALL_SET_MASK || task->kind == SYSCALL_SIGNAL_RETURN)
		signals_read_mask(task);
	else if (task->kind == SYSCALL_SET_ACTION)
		signals_action_ends(task, result);
	else if (task->kind == SYSCALL_KILL)
		redirected_kill_ends(task);
	else if (task->kind == SYSCALL_PTRACE)
		release_ptrace_ends(task, result);
	else if (result >= 0 && !task->space->released)
		call_succeeds(task, result);
	if (task->replaces_code && !task->space->released)
		replaced_code_arm(task);
	task->replaces_code = false;
	// A call that is made for it here cannot break a restartable sequence, as it could at a
	// probe.
	if (!task->sandboxed || task->kind == SYSCALL_EXEC)
		signals_restore_action(task);
	task->kind = SYSCALL_HARMLESS;
	task->call.number = UINT64_MAX;
	// An interrupt that woke the call is used up, and what it cut short must be restarted.
	if (result == -EINTR)
		task_interrupt(task);
	task_resume(task, 0);
}

// A path that opens the file which the task's exec names.
static char *exec_target(const struct task *task)
{
	bool has_directory = task->kind == SYSCALL_EXEC_AT;
	int directory = has_directory ? (int)task->call.arguments[0] : AT_FDCWD;
	char path[PATH_MAX];
	space_read_string(task->space, task->call.arguments[has_directory], path, sizeof path);
	if (*path == '/' || directory == AT_FDCWD)
		return xformat("/proc/%d/%s/%s", task->id, *path == '/' ? "root" : "cwd", path);
	return xformat("/proc/%d/fd/%d%s%s", task->id, directory, *path ? "/" : "", path);
}

// False if the task is now held or gone.
static bool call_may_start(struct task *task)
{
	switch (task->kind) {
	case SYSCALL_EXEC:
	case SYSCALL_EXEC_AT: {
		SCOPED(free_string) char *target = exec_target(task);
		file_servers_note_path(task->tasks, target);
		return file_servers_clear_way(task, target) && release_exec_starts(task, target);
	}
	case SYSCALL_MAP:
		return !loading_map_starts(task) ||
		       file_servers_clear_way(
		               task,
		               proc_path(task->id, "fd/%d", (int)task->call.arguments[4]).text);
	case SYSCALL_PTRACE:
		return release_ptrace_starts(task);
	case SYSCALL_PRCTL:
	case SYSCALL_SECCOMP:
		return sandbox_call_starts(task);
	default:
		return true;
	}
}

static void take_entry(struct task *task, const struct syscall_stop *stop)
{
	task->call = stop->call;
	task->call_pc = task->hook ? task->hook + SYSCALL_SIZE : stop->pc;
	// From here on it is as if the hooked instruction had made the call.
	if (task->hook)
		cpu_jump(task->id, task->call_pc);
	task->hook = 0;
	task->kind = stop->architecture == AUDIT_ARCH_I386 && HOST_MACHINE == EM_X86_64
	                     ? syscall_kind_of_i386(stop->call.number)
	                     : syscall_kind_of(stop->call.number);
	if (!call_may_start(task))
		return;
	transfer_owed_error_starts(task);
	task->replaces_code = replaced_code_note(task);
	if (!call_starts(task))
		task->kind = SYSCALL_HARMLESS;
	task_resume(task, 0);
}

void syscalls_take_stop(struct task *task)
{
	struct syscall_stop stop;
	if (syscall(SYS_ptrace, GET_SYSCALL_INFO, task->id, sizeof stop, &stop) < 0) {
		if (errno == ESRCH)
			return;
		release_process(task, CAVEAT_PROCESS_ESCAPED,
		                "ran unwatched: recording needs Linux 5.3 or later");
		release_detach(task);
	} else if (stop.kind == STOP_AT_ENTRY) {
		take_entry(task, &stop);
	} else {
		take_exit(task, stop.result);
	}
}
