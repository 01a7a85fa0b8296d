#include "indexer/record/ptrace/waits.h"

#include "db/system/clock.h"

#include <errno.h>
#include <sys/syscall.h>
#include <time.h>

// The kernel's own result for "restart the call, unless a handler runs".
enum { RESTART_UNLESS_HANDLED = -514 };

enum {
	MILLISECOND_NS = 1000000,
	SECOND_NS = 1000000000,
	// Each takes three stops, so this many cost half a percent of a core.
	MOST_WAITS_A_SECOND = 100,
};

// How long the call may wait; negative for ever.
static int64_t timeout_ns(const struct task *task, const struct syscall *call)
{
	const struct syscall_timeout *timeout = syscall_timeout_of(call->number);
	if (!timeout)
		return -1;
	uint64_t argument = call->arguments[timeout->argument];
	if (timeout->in_milliseconds)
		return (int)argument * (int64_t)MILLISECOND_NS;
	struct timespec limit;
	if (!space_read(task->space, argument, &limit, sizeof limit) ||
	    (uint64_t)limit.tv_sec > INT32_MAX || (uint64_t)limit.tv_nsec >= SECOND_NS)
		return -1;
	return limit.tv_sec * SECOND_NS + limit.tv_nsec;
}

static bool note_deadline(struct task *task, const struct syscall *call)
{
	int64_t limit = task->wait.ends_ns ? 0 : timeout_ns(task, call);
	if (limit > 0)
		task->wait.ends_ns = clock_steady() + limit;
	return task->wait.ends_ns != 0;
}

bool waits_start(struct task *task)
{
	return note_deadline(task, &task->call);
}

static void wake_by(struct tasks *tasks, int64_t time_ns)
{
	if (!tasks->wake_at_ns || time_ns < tasks->wake_at_ns)
		tasks->wake_at_ns = time_ns;
}

// The process does get such signals, so its later waits are worth seeing from their start.
static void hook_again(const struct space *space, uint64_t address)
{
	const struct mapping *mapping = space_mapping_at(space, address);
	if (mapping && !space->released && !mapping->rewritten &&
	    mapping_has_hook(mapping, address))
		space_write(space, address, &(uint8_t){ BREAKPOINT }, 1);
}

void waits_restart(struct task *task, struct cpu *cpu)
{
	struct syscall call;
	int64_t result;
	if (!cpu_syscall(cpu, &call, &result) || result != -EINTR || call.number == SYS_close)
		return;
	result = RESTART_UNLESS_HANDLED;
	const struct syscall_timeout *timeout = syscall_timeout_of(call.number);
	// If its start went unseen, it counts from now: a wait may be late, but never early.
	if (timeout && note_deadline(task, &call)) {
		hook_again(task->space, cpu_pc(cpu) - SYSCALL_SIZE);
		if (clock_steady() >= task->wait.ends_ns) {
			result = timeout->result;
			task->wait = (struct timed_wait){ 0 };
		} else {
			task->wait.restarted = true;
			wake_by(task->tasks, task->wait.ends_ns);
		}
	}
	cpu_set_result(cpu, result);
	cpu_write(task->id, cpu);
}

void waits_end_overdue(struct tasks *tasks)
{
	int64_t now = clock_steady();
	tasks->wake_at_ns = 0;
	VEC_EACH (each, &tasks->all) {
		const struct task *task = *each;
		if (!task->wait.restarted)
			continue;
		bool overdue = now >= task->wait.ends_ns;
		if (overdue)
			task_interrupt(task);
		// An interrupt is lost on a thread that has yet to get back into its call.
		wake_by(tasks, overdue ? now + 10 * MILLISECOND_NS : task->wait.ends_ns);
	}
}

bool waits_unhook(struct space *space, const struct mapping *mapping, uint64_t address)
{
	bool only_waits = false;
	VEC_EACH (wait, &mapping->sites->waits)
		only_waits |= mapping->bias + *wait == address;
	if (!only_waits)
		return false;
	int64_t now = clock_steady();
	if (now - space->waits_since_ns > SECOND_NS) {
		space->waits = 0;
		space->waits_since_ns = now;
	}
	return ++space->waits > MOST_WAITS_A_SECOND &&
	       space_write(space, address, SYSCALL_INSTRUCTION, 1);
}
