#include "indexer/record/ptrace/signals.h"

#include "indexer/record/ptrace/burst.h"
#include "indexer/record/ptrace/copied_code.h"
#include "indexer/record/ptrace/first_process.h"
#include "indexer/record/ptrace/jumps.h"
#include "indexer/record/ptrace/replaced_code.h"
#include "indexer/record/ptrace/transfers.h"
#include "indexer/record/ptrace/waits.h"
#include "indexer/record/session/proc.h"
#include "indexer/record/session/relay.h"

#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HANDLER_DEFAULT = 0, HANDLER_IGNORE = 1 };
enum { TRAP_BIT = 1 << (SIGTRAP - 1) };

void signals_read_mask(struct task *task)
{
	task->traps_blocked = task_mask(task) & TRAP_BIT;
}

static bool could_discard_traps(const struct task *task, const struct signal_action *action)
{
	return action->handler == HANDLER_IGNORE && task->action->users > 1;
}

static bool put_new_handler(const struct task *task, uint64_t handler)
{
	return space_write(task->space, task->call.arguments[1], &handler, sizeof handler);
}

bool signals_action_starts(struct task *task)
{
	const uint64_t *arguments = task->call.arguments;
	if ((int)arguments[0] != SIGTRAP)
		return false;
	// It is read now, as the old action may be written over it.
	task->new_action = task->action->asked;
	if (arguments[1])
		space_read(task->space, arguments[1], &task->new_action, sizeof task->new_action);
	task->asks_default = arguments[1] && could_discard_traps(task, &task->new_action) &&
	                     put_new_handler(task, HANDLER_DEFAULT);
	return true;
}

void signals_action_ends(struct task *task, int64_t result)
{
	struct trap_action *action = task->action;
	const uint64_t *arguments = task->call.arguments;
	if (task->asks_default)
		put_new_handler(task, HANDLER_IGNORE);
	if (result != 0)
		return;
	if (arguments[2])
		space_write(task->space, arguments[2], &action->asked.handler, sizeof(uint64_t));
	if (arguments[1]) {
		action->asked = task->new_action;
		action->stale = action->users > 1 || task->asks_default;
	}
}

void signals_reset_handlers(struct task *task)
{
	struct signal_action *asked = &task->action->asked;
	*asked = (struct signal_action){ asked->handler == HANDLER_IGNORE };
	task->handlers = 0;
}

static void install_action(struct task *task, int signal)
{
	struct trap_action *action = task->action;
	struct signal_action asked = action->asked;
	struct syscall call = { SYS_rt_sigaction,
		                { SIGTRAP, task_scratch(task), 0, sizeof(uint64_t) } };
	action->stale = task_inject_with(task, signal, &call, &asked, sizeof asked) != 0;
}

void signals_restore_action(struct task *task)
{
	const struct trap_action *action = task->action;
	if (action->stale && action->asked.handler != HANDLER_DEFAULT &&
	    !could_discard_traps(task, &action->asked))
		install_action(task, 0);
}

bool signals_trap_is_pending(const struct task *task)
{
	siginfo_t pending;
	for (struct __ptrace_peeksiginfo_args next = { .nr = 1 };
	     ptrace(PTRACE_PEEKSIGINFO, task->id, &next, &pending) == 1; next.off++)
		if (pending.si_signo == SIGTRAP)
			return !(task_mask(task) & TRAP_BIT);
	return false;
}

// Gives the signal to resume with. One of the program's own that was pending has taken the place of
// the breakpoint's, and goes back to the queue because it is blocked.
static int undo_forcing(struct task *task, bool displaced_own)
{
	struct trap_action *action = task->action;
	if (task->traps_blocked)
		task_set_mask(task, task_mask(task) | TRAP_BIT);
	action->stale |= task->traps_blocked || action->asked.handler == HANDLER_IGNORE;
	return displaced_own ? SIGTRAP : 0;
}

static bool holds_breakpoint(const struct space *space, uint64_t address)
{
	uint8_t byte;
	return space_read(space, address, &byte, 1) && byte == BREAKPOINT;
}

// Gives whether the breakpoint at `address` is the supervisor's, and then sends the thread on.
static bool take_breakpoint(struct task *task, uint64_t address)
{
	struct space *space = task->space;
	struct mapping *mapping = space_mapping_at(space, address);
	bool may_be_own = task->action->asked.handler > HANDLER_IGNORE;
	if (!mapping) {
		bool mended = copied_code_mend(space, address, may_be_own);
		if (mended)
			cpu_jump(task->id, address);
		return mended;
	}
	if (address >= mapping->yielded.start && address < mapping->yielded.end &&
	    holds_breakpoint(space, address) &&
	    !copied_code_is_back(space, mapping, address, may_be_own))
		return false;
	struct span probe = mapping_probes(mapping, address, address + 1);
	bool is_hook = mapping_has_hook(mapping, address);
	if (probe.count) {
		jumps_uncover(space, mapping, probe.first);
		space_note_hit(space, mapping, probe.first);
		if (*mapping->watch->binary->originals.items[probe.first].bytes == BREAKPOINT)
			return false;
		// Nothing announces a write to the file behind shared pages.
		if (!mapping_disarm_probe(space, mapping, probe.first)) {
			mapping->replaced = true;
			replaced_code_arm(task);
		}
	}
	if (!probe.count && !is_hook)
		return false;
	// A hook stays for the other threads, so its call is made from another instruction.
	if (is_hook && !space->released && !waits_unhook(space, mapping, address) &&
	    !burst_unhook(space, mapping, address))
		task->hook = address;
	cpu_jump(task->id, task->hook ? space->spare_syscall : address);
	return true;
}

static void deliver(struct task *task, int signal)
{
	struct cpu cpu;
	if (!cpu_read(task->id, &cpu))
		return;
	task->delivering = true;
	task->signal_pc = cpu_pc(&cpu);
	task->signal_sp = cpu_sp(&cpu);
	// It stops again before a handler's first instruction, where its mask can be read.
	task_interrupt(task);
	task_resume(task, signal);
}

// Gives false if the signal has to wait, and the thread is dealt with.
static bool reinstall_for_delivery(struct task *task, siginfo_t *cause)
{
	// In sigsuspend() and its like, the signal comes again when the call is restarted.
	if (task->traps_blocked) {
		install_action(task, SIGTRAP);
		task_resume(task, 0);
		return false;
	}
	install_action(task, 0);
	syscall(SYS_tgkill, task->process, task->id, SIGTRAP);
	return task_run_to_signal(task, SIGTRAP) &&
	       ptrace(PTRACE_SETSIGINFO, task->id, NULL, cause) == 0;
}

// A thread that has SIGTRAP blocked resets the handler at any breakpoint, so none may run until the
// kernel has entered it.
static void deliver_to_handler(struct task *task, siginfo_t *cause)
{
	struct trap_action *action = task->action;
	bool shared = action->users > 1;
	VEC_EACH (other, &task->tasks->all)
		if ((*other)->action == action && (*other)->traps_blocked && *other != task) {
			task_interrupt(*other);
			task_await_stop(*other);
		}
	bool lost = action->stale ||
	            (shared && !(proc_status_number(task->id, "SigCgt", 16) & TRAP_BIT));
	if (lost && task->space->spare_syscall && !reinstall_for_delivery(task, cause))
		return;
	if (action->asked.flags & SA_RESETHAND)
		action->asked.handler = HANDLER_DEFAULT;
	deliver(task, SIGTRAP);
	if (shared)
		task_await_stop(task);
}

static void take_own_trap(struct task *task, siginfo_t *cause)
{
	uint64_t *handler = &task->action->asked.handler;
	bool forced = cause->si_code > 0;
	if (forced && (task->traps_blocked || *handler == HANDLER_IGNORE))
		*handler = HANDLER_DEFAULT;
	if (*handler == HANDLER_DEFAULT && first_process_crashes(task, SIGTRAP))
		return;
	if (*handler == HANDLER_DEFAULT || *handler == HANDLER_IGNORE)
		deliver(task, *handler == HANDLER_DEFAULT ? SIGTRAP : 0);
	else
		deliver_to_handler(task, cause);
}

// What interrupts a thread on its way to a hook's system call must find it at the hook.
static void return_to_hook(struct task *task)
{
	if (task->hook)
		cpu_jump(task->id, task->hook);
	task->hook = 0;
}

static void take_trap(struct task *task)
{
	siginfo_t cause;
	struct cpu cpu;
	if (ptrace(PTRACE_GETSIGINFO, task->id, NULL, &cause) != 0 || !cpu_read(task->id, &cpu))
		return;
	uint64_t address = cpu_pc(&cpu) - 1;
	struct syscall call;
	int64_t result;
	bool from_breakpoint = cause.si_code == SI_KERNEL;
	// Only one SIGTRAP can be pending, so a breakpoint's is dropped behind one that was sent.
	bool displaced_own = cause.si_code <= 0 && !cpu_syscall(&cpu, &call, &result) &&
	                     space_mapping_at(task->space, address) &&
	                     (task->traps_blocked || holds_breakpoint(task->space, address));
	struct mapping *mapping = space_mapping_at(task->space, address);
	bool ours = (from_breakpoint || displaced_own) && take_breakpoint(task, address);
	if (!ours && from_breakpoint && mapping && jumps_mend(task->space, mapping, address)) {
		cpu_jump(task->id, address);
	} else if (!ours) {
		burst_leave_stub(task);
		take_own_trap(task, &cause);
		return;
	}
	if (displaced_own && !task->traps_blocked) {
		return_to_hook(task);
		take_own_trap(task, &cause);
		return;
	}
	int signal = undo_forcing(task, displaced_own);
	if (task->hook && burst_must_end(task)) {
		burst_end(task, signal);
		signal = 0;
	} else if (!task->hook && !signal && mapping && mapping->watch) {
		burst_count_trap(task, mapping);
	}
	task_resume(task, signal);
}

static bool gets_terminal(const struct task *task, int signal)
{
	siginfo_t cause;
	return (signal == SIGTTIN || signal == SIGTTOU) &&
	       ptrace(PTRACE_GETSIGINFO, task->id, NULL, &cause) == 0 &&
	       cause.si_code == SI_KERNEL &&
	       relay_lend_terminal(task->tasks->session->child, task->process);
}

void signals_take(struct task *task, int signal)
{
	return_to_hook(task);
	transfer_return(task, 0);
	if (signal == SIGTRAP) {
		take_trap(task);
	} else {
		burst_leave_stub(task);
		bool is_dropped =
		        gets_terminal(task, signal) || first_process_is_immune(task, signal);
		if (!first_process_crashes(task, signal))
			deliver(task, is_dropped ? 0 : signal);
	}
}

void signals_settle(struct task *task)
{
	if (task->fate != FATE_WATCHED)
		return_to_hook(task);
	transfer_return(task, 0);
	struct cpu cpu;
	if (!cpu_read(task->id, &cpu))
		return;
	bool in_handler = task->delivering &&
	                  (cpu_pc(&cpu) != task->signal_pc || cpu_sp(&cpu) != task->signal_sp);
	task->delivering = false;
	if (!in_handler) {
		waits_restart(task, &cpu);
		transfer_resume(task, &cpu);
		return;
	}
	task->handlers++;
	task->wait = (struct timed_wait){ 0 };
	signals_read_mask(task);
}
