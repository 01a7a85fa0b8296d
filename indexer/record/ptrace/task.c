#include "indexer/record/ptrace/task.h"

#include "db/system/clock.h"
#include "indexer/record/session/proc.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { RED_ZONE = 128, SCRATCH_SIZE = 64, PATIENCE_NS = 100000000, NAP_NS = 5000000 };

bool tasks_seize(pid_t id)
{
	// Without its supervisor a process could only die of its next breakpoint, or handle it
	// wrongly.
	long options = PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC |
	               PTRACE_O_TRACEEXIT | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
	               PTRACE_O_TRACECLONE;
	return ptrace(PTRACE_SEIZE, id, NULL, options) == 0;
}

struct task *tasks_find(const struct tasks *tasks, pid_t id)
{
	uint32_t row = map_get(&tasks->rows, (uint64_t)id);
	return row < tasks->all.count && tasks->all.items[row]->id == id ? tasks->all.items[row]
	                                                                 : NULL;
}

struct task *tasks_add(struct tasks *tasks, pid_t id)
{
	struct task *task = xmalloc(sizeof *task);
	*task = (struct task){ tasks, id, id, .status_file = -1 };
	map_put(&tasks->rows, (uint64_t)id, (uint32_t)tasks->all.count);
	VEC_PUSH(&tasks->all, task);
	return task;
}

void task_rename(struct task *task, pid_t id)
{
	struct map *rows = &task->tasks->rows;
	map_put(rows, (uint64_t)id, map_get(rows, (uint64_t)task->id));
	task->id = id;
}

static void leave_action(struct task *task)
{
	if (task->action && !--task->action->users)
		free(task->action);
}

void task_unshare_action(struct task *task)
{
	struct trap_action *own = xcalloc(1, sizeof *own);
	if (task->action)
		*own = *task->action;
	// Another thread's breakpoint may have reset the kernel's just now.
	own->stale |= own->users > 1;
	own->users = 1;
	leave_action(task);
	task->action = own;
}

void task_resume_waiters(const struct task *task)
{
	VEC_EACH (other, &task->tasks->all) {
		if ((*other)->awaited == task->id) {
			(*other)->awaited = 0;
			task_resume(*other, 0);
		}
	}
}

void task_remove(struct task *task)
{
	struct tasks *tasks = task->tasks;
	uint32_t row = map_get(&tasks->rows, (uint64_t)task->id);
	struct task *last = tasks->all.items[--tasks->all.count];
	tasks->all.items[row] = last;
	map_put(&tasks->rows, (uint64_t)last->id, row);
	task_resume_waiters(task);
	leave_action(task);
	space_leave(task->space);
	free(task);
}

void tasks_free(struct tasks *tasks)
{
	while (tasks->all.count)
		task_remove(VEC_LAST(&tasks->all));
	VEC_EACH (sites, &tasks->sites) {
		if (*sites)
			syscall_sites_free(*sites);
		free(*sites);
	}
	vec_free(&tasks->sites);
	vec_free(&tasks->all);
	map_free(&tasks->rows);
}

void task_interrupt(const struct task *task)
{
	ptrace(PTRACE_INTERRUPT, task->id, NULL, NULL);
}

void task_stop_always(const struct task *task)
{
	if (task->space->stops_always)
		return;
	task->space->stops_always = true;
	VEC_EACH (other, &task->tasks->all)
		if ((*other)->space == task->space && *other != task)
			task_interrupt(*other);
}

void task_resume(struct task *task, int signal)
{
	// Any stop uses up an interrupt.
	if (task->fate != FATE_WATCHED)
		task_interrupt(task);
	bool stops_at_calls = task->hook || task->kind != SYSCALL_HARMLESS || task->replaces_code ||
	                      task->handlers || task->wait.ends_ns || task->status_file >= 0 ||
	                      task->rest.under_way || task->owed.error || task->space->stops_always;
	ptrace(stops_at_calls ? PTRACE_SYSCALL : PTRACE_CONT, task->id, NULL, (long)signal);
}

uint64_t task_mask(const struct task *task)
{
	uint64_t mask = 0;
	ptrace(PTRACE_GETSIGMASK, task->id, sizeof mask, &mask);
	return mask;
}

void task_set_mask(const struct task *task, uint64_t mask)
{
	ptrace(PTRACE_SETSIGMASK, task->id, sizeof mask, &mask);
}

bool task_save(const struct task *task, struct saved_state *saved)
{
	if (!task->space->spare_syscall || !cpu_read(task->id, &saved->cpu))
		return false;
	saved->mask = task_mask(task);
	task_set_mask(task, UINT64_MAX);
	return true;
}

void task_restore(const struct task *task, const struct saved_state *saved)
{
	cpu_write(task->id, &saved->cpu);
	task_set_mask(task, saved->mask);
}

uint64_t task_scratch(const struct task *task)
{
	struct cpu cpu;
	return cpu_read(task->id, &cpu) ? (cpu_sp(&cpu) - RED_ZONE - SCRATCH_SIZE) & ~(uint64_t)15
	                                : 0;
}

// A thread that takes longer is in the kernel, perhaps waiting for another that is stopped.
void task_await_stop(const struct task *task)
{
	for (int64_t until = clock_steady() + PATIENCE_NS; clock_steady() < until; sched_yield()) {
		siginfo_t news = { 0 };
		if (waitid(P_PID, (id_t)task->id, &news,
		           WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 ||
		    news.si_pid)
			return;
	}
}

static bool defer(struct task *task, int status)
{
	task->tasks->deferred_id = task->id;
	task->tasks->deferred_status = status;
	return false;
}

// A thread may be killed at any moment, and a dead leader is not reported before the other threads,
// which are waiting for the supervisor. So this must not block. False if the thread is gone.
static bool await_status(const struct task *task, int *status)
{
	sigset_t news;
	sigemptyset(&news);
	sigaddset(&news, SIGCHLD);
	pid_t id;
	while (!(id = waitpid(task->id, status, __WALL | WNOHANG)))
		if (sigtimedwait(&news, NULL, &(struct timespec){ 0, NAP_NS }) < 0 &&
		    proc_is_zombie(task->id))
			break;
	return id == task->id;
}

bool task_run_to_signal(struct task *task, int signal)
{
	if (task->tasks->deferred_id == task->id)
		return false;
	int status;
	do {
		ptrace(PTRACE_CONT, task->id, NULL, NULL);
		if (!await_status(task, &status))
			return false;
	} while (status >> 8 == (PTRACE_EVENT_STOP << 8 | SIGTRAP));
	return (WIFSTOPPED(status) && status >> 8 == signal) || defer(task, status);
}

// Runs past that many entries and exits of system calls. False if the thread is killed first.
static bool run_past_stops(struct task *task, int signal, int count)
{
	for (int stops = 0, status; stops < count;) {
		ptrace(PTRACE_SYSCALL, task->id, NULL, (long)signal);
		if (!await_status(task, &status))
			return false;
		int event = status >> 16;
		if (!WIFSTOPPED(status) || event == PTRACE_EVENT_EXIT || event == PTRACE_EVENT_EXEC)
			return defer(task, status);
		bool at_call = WSTOPSIG(status) == (SIGTRAP | 0x80);
		stops += at_call;
		signal = at_call || event ? 0 : WSTOPSIG(status); // SIGSTOP cannot be blocked
	}
	return true;
}

int64_t task_inject(struct task *task, int signal, const struct syscall *call)
{
	struct saved_state saved;
	if (task->tasks->deferred_id == task->id || !task_save(task, &saved))
		return -ESRCH;
	struct cpu cpu = saved.cpu;
	cpu_prepare_syscall(&cpu, task->space->spare_syscall, call);
	if (!cpu_write(task->id, &cpu) || !run_past_stops(task, signal, 2) ||
	    !cpu_read(task->id, &cpu))
		return -ESRCH;
	struct syscall made;
	int64_t result;
	cpu_syscall(&cpu, &made, &result);
	task_restore(task, &saved);
	// It is only on the way through the signal code that the kernel restarts the thread's own
	// call, or has it join a stop of its process.
	task_interrupt(task);
	return result;
}

int64_t task_inject_with(struct task *task, int signal, const struct syscall *call, void *data,
                         size_t size)
{
	uint64_t scratch = task_scratch(task);
	uint8_t covered[SCRATCH_SIZE];
	if (!space_read(task->space, scratch, covered, size))
		return -EFAULT;
	space_write(task->space, scratch, data, size);
	int64_t result = task_inject(task, signal, call);
	space_read(task->space, scratch, data, size);
	space_write(task->space, scratch, covered, size);
	return result;
}

// An earlier filter may kill for the number that skips a call.
bool task_put_off_call(struct task *task)
{
	struct cpu own;
	if (!cpu_read(task->id, &own))
		return false;
	struct cpu cpu = own;
	cpu_replace_syscall(
	        &cpu, &(struct syscall){ SYS_rt_sigaction, { SIGTRAP, 0, 0, sizeof(uint64_t) } });
	cpu_prepare_syscall(&own, task->call_pc - SYSCALL_SIZE, &task->call);
	task->kind = SYSCALL_HARMLESS;
	return cpu_write(task->id, &cpu) && run_past_stops(task, 0, 1) && cpu_write(task->id, &own);
}
