#include "indexer/record/ptrace/waits.h"

#include "db/system/clock.h"
#include "indexer/record/ptrace/descriptors.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>

// The kernel's own result for "restart the call, unless a handler runs".
enum { RESTART_UNLESS_HANDLED = -514 };

// On every processor. Older headers lack it.
enum { IO_URING_ENTER = 426 };

enum {
	FOR_EVER = -1,
	MILLISECOND_NS = 1000000,
	SECOND_NS = 1000000000,
	// Each takes three stops, so this many cost half a percent of a core.
	MOST_WAITS_A_SECOND = 100,
};

// The option that limits the call on a socket, or 0.
static int socket_option_of(uint64_t number)
{
	switch (number) {
	case SYS_read:
	case SYS_readv:
	case SYS_recvfrom:
	case SYS_recvmsg:
	case SYS_recvmmsg:
	case SYS_accept:
	case SYS_accept4:
		return SO_RCVTIMEO;
	case SYS_write:
	case SYS_writev:
	case SYS_sendto:
	case SYS_sendmsg:
	case SYS_sendmmsg:
	case SYS_sendfile:
	case SYS_connect:
		return SO_SNDTIMEO;
	default:
		return 0;
	}
}

static int64_t timespec_ns(const struct space *space, uint64_t address)
{
	struct timespec limit;
	if (!space_read(space, address, &limit, sizeof limit) ||
	    (uint64_t)limit.tv_sec > INT32_MAX || (uint64_t)limit.tv_nsec >= SECOND_NS)
		return FOR_EVER;
	return limit.tv_sec * SECOND_NS + limit.tv_nsec;
}

static int64_t ring_timeout_ns(const struct space *space, const struct syscall *call)
{
	enum { HAS_OPTIONS = 1 << 3, IS_ABSOLUTE = 1 << 5, IS_REGISTERED = 1 << 6 };
	struct {
		uint64_t mask, sizes, timeout;
	} options;
	if ((call->arguments[3] & (HAS_OPTIONS | IS_ABSOLUTE | IS_REGISTERED)) != HAS_OPTIONS ||
	    !space_read(space, call->arguments[4], &options, sizeof options))
		return FOR_EVER;
	return timespec_ns(space, options.timeout);
}

// How long the call may wait; negative for ever.
static int64_t timeout_ns(struct task *task, const struct syscall *call)
{
	if (call->number == IO_URING_ENTER)
		return ring_timeout_ns(task->space, call);
	int option = socket_option_of(call->number);
	if (option)
		return descriptor_timeout_ns(task, (int)call->arguments[0], option) ?: FOR_EVER;
	const struct syscall_timeout *timeout = syscall_timeout_of(call->number);
	if (!timeout)
		return FOR_EVER;
	uint64_t argument = call->arguments[timeout->argument];
	return timeout->in_milliseconds ? (int)argument * (int64_t)MILLISECOND_NS
	                                : timespec_ns(task->space, argument);
}

// A thread that leaves a stop can take the signal that has woken another, which then fails unless
// the end of its call is seen. So beside other threads even an endless wait is followed.
static bool note_deadline(struct task *task, const struct syscall *call)
{
	int64_t limit = task->wait.ends_ns ? 0 : timeout_ns(task, call);
	if (limit > 0)
		task->wait.ends_ns = clock_steady() + limit;
	else if (limit < 0 && task->space->users > 1)
		task->wait.ends_ns = INT64_MAX;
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

// If its start went unseen, it counts from now: a wait may be late, but never early.
bool waits_run_out(struct task *task, const struct syscall *call)
{
	if (!note_deadline(task, call))
		return false;
	if (clock_steady() >= task->wait.ends_ns) {
		task->wait = (struct timed_wait){ 0 };
		return true;
	}
	task->wait.restarted = true;
	wake_by(task->tasks, task->wait.ends_ns);
	return false;
}

static int result_on_timeout(const struct task *task, const struct syscall *call)
{
	const struct syscall_timeout *timeout = syscall_timeout_of(call->number);
	if (timeout)
		return timeout->result;
	if (call->number == IO_URING_ENTER)
		return -ETIME;
	bool goes_on = call->number == SYS_connect &&
	               descriptor_kind_of(task, (int)call->arguments[0]) == DESCRIPTOR_TCP;
	return goes_on ? -EINPROGRESS : -EAGAIN;
}

void waits_restart(struct task *task, struct cpu *cpu)
{
	struct syscall call;
	int64_t result;
	if (!cpu_syscall(cpu, &call, &result) || result != -EINTR || call.number == SYS_close)
		return;
	bool is_over = waits_run_out(task, &call);
	if (is_over || task->wait.ends_ns)
		hook_again(task->space, cpu_pc(cpu) - SYSCALL_SIZE);
	cpu_set_result(cpu, is_over ? result_on_timeout(task, &call) : RESTART_UNLESS_HANDLED);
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
