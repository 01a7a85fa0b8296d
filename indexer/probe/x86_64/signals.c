// Keeps SIGTRAP for the probes, unknown to the program. The kernel kills a thread that reaches a
// breakpoint with SIGTRAP blocked, so it never is.
//
// What the program says about SIGTRAP goes to a stand-in, SIGSTKFLT, which Linux never sends. The
// kernel then keeps that handler and that mask bit across threads, fork, vfork and exec, and
// delivers the program's own traps with the stack, mask and flags that it asked for.
#include "indexer/probe/x86_64/probes.h"

#include <ucontext.h>

enum { STAND_IN = SIGSTKFLT, SIGNAL_COUNT = 65, HAS_RESTORER = 0x04000000 };

#define BIT(signal) ((uint64_t)1 << ((signal) - 1))

struct kernel_action {
	uintptr_t handler;
	uint64_t flags;
	uintptr_t restorer;
	uint64_t mask;
};

// The program's handlers. The kernel has signal_entry in their place, since a handler's mask and
// the one given to sigsuspend, ppoll and their kin can block SIGTRAP too.
static atomic_uintptr_t handlers[SIGNAL_COUNT];

static long set_action(long signal, const struct kernel_action *action, struct kernel_action *old)
{
	return SYSTEM(rt_sigaction, signal, action, old, sizeof(uint64_t));
}

static uint64_t change_mask(int how, uint64_t mask)
{
	uint64_t old = 0;
	SYSTEM(rt_sigprocmask, how, &mask, &old, sizeof mask);
	return old;
}

static bool is_function(uintptr_t handler)
{
	return handler != (uintptr_t)SIG_DFL && handler != (uintptr_t)SIG_IGN;
}

static uint64_t mask_for_kernel(uint64_t mask)
{
	return (mask & ~(BIT(SIGTRAP) | BIT(STAND_IN))) | (mask & BIT(SIGTRAP) ? BIT(STAND_IN) : 0);
}

static uint64_t mask_for_program(uint64_t mask)
{
	return mask | (mask & BIT(STAND_IN) ? BIT(SIGTRAP) : 0);
}

// Blocked for now, the signal arrives once this handler has returned, in the original context.
static void send_again(int signal, siginfo_t *info)
{
	change_mask(SIG_BLOCK, BIT(signal));
	SYSTEM(rt_tgsigqueueinfo, SYSTEM(getpid), SYSTEM(gettid), signal, info);
}

static void pass_trap_to_program(siginfo_t *info, const ucontext_t *context)
{
	struct kernel_action action = { 0 };
	set_action(STAND_IN, NULL, &action);
	bool blocked = context->uc_sigmask.__val[0] & BIT(STAND_IN);
	bool forced = info->si_code > 0; // raised by an instruction: it cannot wait or be ignored
	bool handled = is_function(action.handler);
	if (forced ? handled && !blocked : action.handler != (uintptr_t)SIG_DFL || blocked) {
		send_again(STAND_IN, info);
		return;
	}
	set_action(SIGTRAP, &(struct kernel_action){ 0 }, NULL);
	send_again(SIGTRAP, info);
}

static void on_trap(int signal, siginfo_t *info, ucontext_t *context)
{
	(void)signal;
	greg_t *next = &context->uc_mcontext.gregs[REG_RIP];
	if (info->si_code == SI_KERNEL && traps_take_hit((uintptr_t)*next))
		--*next;
	else
		pass_trap_to_program(info, context);
}

void signals_start(void)
{
	struct kernel_action inherited = { 0 };
	struct kernel_action ours = {
		.handler = (uintptr_t)on_trap,
		.flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK | SA_RESTART | HAS_RESTORER,
		.restorer = (uintptr_t)signal_return,
	};
	set_action(SIGTRAP, &ours, &inherited);
	if (inherited.handler == (uintptr_t)SIG_IGN)
		set_action(STAND_IN, &inherited, NULL);
	if (change_mask(SIG_UNBLOCK, BIT(SIGTRAP)) & BIT(SIGTRAP))
		change_mask(SIG_BLOCK, BIT(STAND_IN));
}

FROM_ASSEMBLY struct delivery signals_prepare_delivery(int number, siginfo_t *info)
{
	change_mask(SIG_UNBLOCK, BIT(SIGTRAP));
	if (number == STAND_IN)
		info->si_signo = SIGTRAP;
	return (struct delivery){ handlers[number], number == STAND_IN ? SIGTRAP : number };
}

static long guard_action(int signal, const struct kernel_action *action, struct kernel_action *old)
{
	if (signal == STAND_IN) {
		if (old)
			*old = (struct kernel_action){ 0 };
		return 0;
	}
	if (signal == SIGTRAP)
		signal = STAND_IN;
	uintptr_t previous = handlers[signal];
	struct kernel_action wrapped;
	// Only a function is written down, so the child of a vfork can reset its signals to their
	// defaults without touching its parent's.
	if (action && is_function(action->handler) && action->handler != (uintptr_t)signal_entry) {
		previous = atomic_exchange(&handlers[signal], action->handler);
		wrapped = *action;
		wrapped.handler = (uintptr_t)signal_entry;
		action = &wrapped;
	}
	long result = set_action(signal, action, old);
	if (result == 0 && old && old->handler == (uintptr_t)signal_entry)
		old->handler = previous;
	return result;
}

static long guard_mask(long how, const uint64_t *mask, uint64_t *old)
{
	uint64_t translated = mask ? mask_for_kernel(*mask) : 0;
	long result = SYSTEM(rt_sigprocmask, how, mask ? &translated : NULL, old, sizeof *mask);
	if (result == 0 && old)
		*old = mask_for_program(*old);
	return result;
}

long signals_system_call(long number, const long *arguments)
{
	int first = (int)arguments[0];
	if (arguments[3] != sizeof(uint64_t))
		return -EINVAL;
	if (number == SYS_rt_sigprocmask)
		return guard_mask(first, (const uint64_t *)arguments[1], (uint64_t *)arguments[2]);
	if (first < 1 || first >= SIGNAL_COUNT)
		return -EINVAL;
	return guard_action(first, (const struct kernel_action *)arguments[1],
	                    (struct kernel_action *)arguments[2]);
}
