#include "indexer/record/ptrace/release.h"

#include "db/io/path.h"
#include "indexer/record/ptrace/burst.h"
#include "indexer/record/ptrace/signals.h"
#include "indexer/record/session/code_files.h"
#include "indexer/record/session/escapes.h"
#include "indexer/record/session/proc.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

// Sleds on AArch64 need no supervisor, and stay. A burst is disarmed as it ends, with its thread
// stopped.
static void disarm_space(struct space *space)
{
	VEC_EACH (mapping, &space->mappings)
		if (!mapping->stubs)
			mapping_disarm(space, mapping, mapping->start, mapping->end);
	space->released = true;
}

void release_quietly(const struct task *task)
{
	disarm_space(task->space);
	VEC_EACH (each, &task->tasks->all) {
		struct task *other = *each;
		if (other->space == task->space && other->fate == FATE_WATCHED) {
			other->fate = FATE_LEAVING;
			task_interrupt(other);
		}
	}
}

void release_process(struct task *task, enum caveat_kind kind, const char *why)
{
	struct space *space = task->space;
	if (space->released)
		return;
	struct session *session = space->session;
	const char *name =
	        space->execution && *space->execution->name ? space->execution->name : "a process";
	if (program_may_run_others(proc_path(task->id, "exe").text)) {
		session_doubt(session, &session->doubts, kind, "%s %s", name, why);
	} else {
		VEC_EACH (mapping, &space->mappings)
			if (mapping->file->binary)
				session_doubt(session, &mapping->file->binary->doubts, kind,
				              "%s %s", name, why);
	}
	release_quietly(task);
}

void release_detach(struct task *task)
{
	ptrace(PTRACE_DETACH, task->id, NULL, NULL);
	task_remove(task);
}

// LeakSanitizer looks for pointers in the registers and from the stack pointer up, so those that
// the sleep overwrites go on the stack.
static bool lend(struct task *task)
{
	uint64_t scratch = task_scratch(task), displaced[3];
	if (!task_save(task, &task->before_loan))
		return false;
	struct cpu cpu = task->before_loan.cpu;
	size_t count = cpu_prepare_sleep(&cpu, task->space->spare_syscall, displaced);
	if (count && space_write(task->space, scratch, displaced, count * sizeof *displaced))
		cpu_set_sp(&cpu, scratch);
	cpu_write(task->id, &cpu);
	ptrace(PTRACE_DETACH, task->id, NULL, NULL);
	task->fate = FATE_LENT;
	task_resume_waiters(task);
	return true;
}

// Gives whether the thread is now held for another of its process.
static bool await_others(struct task *task)
{
	VEC_EACH (other, &task->tasks->all)
		if ((*other)->process == task->process && !(*other)->leaves_last)
			task->awaited = (*other)->id;
	return task->awaited;
}

void release_proceed(struct task *task)
{
	if (task->fate == FATE_RETURNING) {
		task_restore(task, &task->before_loan);
		task->fate = task->space->released ? FATE_LEAVING : FATE_WATCHED;
		task_resume(task, 0);
	} else if (signals_trap_is_pending(task)) {
		ptrace(PTRACE_CONT, task->id, NULL,
		       NULL); // an interrupt would come before the signal again
	} else if (task->fate != FATE_LENDING) {
		if (task->leaves_last && await_others(task))
			return;
		burst_end(task, 0);
		signals_restore_action(task);
		release_detach(task);
	} else if (!lend(task)) {
		task_resume(task, 0);
	}
}

static void take_back(struct task *task)
{
	if (!tasks_seize(task->id)) {
		task_remove(task);
		return;
	}
	task->fate = FATE_RETURNING;
	task_interrupt(task);
}

void release_reclaim(struct task *borrower)
{
	const struct tasks *tasks = borrower->tasks;
	for (size_t row = tasks->all.count; row--;) {
		struct task *task = tasks->all.items[row];
		if (task->fate == FATE_LENT && task->borrower == borrower->id)
			take_back(task);
	}
}

// The thread that the caller knows by that id.
static struct task *task_known_as(const struct task *caller, pid_t id)
{
	if (proc_share_pid_namespace(caller->id, getpid()))
		return tasks_find(caller->tasks, id);
	VEC_EACH (other, &caller->tasks->all)
		if (proc_status_number((*other)->id, "NSpid", 10) == (uint64_t)id &&
		    proc_share_pid_namespace(caller->id, (*other)->id))
			return *other;
	return NULL;
}

// A thread has one tracer at most.
bool release_ptrace_starts(struct task *task)
{
	const uint64_t *arguments = task->call.arguments;
	if (arguments[0] == PTRACE_TRACEME) {
		release_process(
		        task, CAVEAT_PROCESS_ESCAPED,
		        "asked to be traced, as under a debugger, and ran unwatched from then on");
		release_detach(task);
		return false;
	}
	bool attaches = arguments[0] == PTRACE_ATTACH || arguments[0] == PTRACE_SEIZE;
	struct task *wanted = attaches ? task_known_as(task, (pid_t)arguments[1]) : NULL;
	if (!wanted || wanted->process == task->process || wanted->fate == FATE_LENT ||
	    wanted->fate == FATE_UNCLAIMED)
		return true;
	// A tracer inside the process only stops its threads for a moment, as LeakSanitizer does.
	if (wanted->space == task->space && wanted->fate == FATE_WATCHED &&
	    task->space->spare_syscall) {
		wanted->fate = FATE_LENDING;
		wanted->borrower = task->id;
		task_interrupt(wanted);
	} else {
		release_process(wanted, CAVEAT_PROCESS_ESCAPED,
		                "was taken over by a debugger, and ran unwatched from then on");
	}
	task->awaited = wanted->id;
	return false;
}

void release_ptrace_ends(struct task *task, int64_t result)
{
	uint64_t request = task->call.arguments[0];
	bool let_go = result == 0 ? request == PTRACE_DETACH
	                          : request == PTRACE_ATTACH || request == PTRACE_SEIZE;
	struct task *lent = let_go ? task_known_as(task, (pid_t)task->call.arguments[1]) : NULL;
	if (lent && lent->fate == FATE_LENT && lent->borrower == task->id)
		take_back(lent);
}

static bool may_trace_anything(void)
{
	return proc_status_number(getpid(), "CapEff", 16) >> CAP_SYS_PTRACE & 1;
}

// An exec that is going to fail raises nothing, and its process must stay traced.
static bool raises_privilege(pid_t process, const char *access)
{
	struct stat file, owner;
	struct statvfs mount;
	if (stat(access, &file) != 0 || !S_ISREG(file.st_mode) ||
	    faccessat(AT_FDCWD, access, X_OK, AT_EACCESS) != 0 || statvfs(access, &mount) != 0 ||
	    mount.f_flag & ST_NOSUID || stat(proc_path(process, ".").text, &owner) != 0)
		return false;
	return ((file.st_mode & S_ISUID) && file.st_uid != owner.st_uid) ||
	       ((file.st_mode & S_ISGID) && file.st_gid != owner.st_gid) ||
	       (owner.st_uid != 0 && getxattr(access, "security.capability", NULL, 0) > 0);
}

// The interpreter of a script, else a copy of `access`.
static char *program_behind(pid_t process, const char *access)
{
	char line[256] = "";
	SCOPED(close_descriptor)
	int file = open(access, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (file < 0 || pread(file, line, sizeof line - 1, 0) < 0 || !starts_with(line, "#!"))
		return xstrdup(access);
	const char *name = line + 2 + strspn(line + 2, " \t");
	return xformat("/proc/%d/root/%.*s", process, (int)strcspn(name, " \t\n"), name);
}

bool release_for_privilege(struct session *session, pid_t process, const char *access)
{
	SCOPED(free_string) char *program = program_behind(process, access);
	if (!raises_privilege(process, program) || may_trace_anything() ||
	    proc_status_number(process, "NoNewPrivs", 10))
		return false;
	escape_of_program(session, process, program,
	                  "is setuid or setgid, or has capabilities, and ran unwatched");
	return true;
}

bool release_exec_starts(struct task *task, const char *target)
{
	if (!release_for_privilege(task->space->session, task->id, target))
		return true;
	// A child of vfork is about to leave its parent's memory, which can stay armed.
	bool borrows_memory = false;
	VEC_EACH (other, &task->tasks->all)
		borrows_memory |=
		        (*other)->space == task->space && (*other)->process != task->process;
	if (!borrows_memory)
		release_quietly(task);
	release_detach(task);
	return false;
}

// The open descriptor still works, but a child's breakpoints could not be taken out.
void release_if_unreachable(struct task *task)
{
	SCOPED(close_descriptor)
	int memory = open(proc_path(task->id, "mem").text, O_RDWR | O_CLOEXEC);
	if (memory < 0)
		release_process(
		        task, CAVEAT_PROCESS_ESCAPED,
		        "closed its memory to the recorder, which lacks CAP_SYS_PTRACE, and ran unwatched from then on");
}

// The supervisor needs some descriptors for itself, and one to take a process's breakpoints out.
void release_if_crowded(struct task *task)
{
	enum { RESERVE = 24 };
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
	    (rlim_t)task->space->memory + RESERVE >= limit.rlim_cur)
		release_process(task, CAVEAT_PROCESS_ESCAPED,
		                "ran unwatched, as `ulimit -Hn` is too low for so many processes");
}
