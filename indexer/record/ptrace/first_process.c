#include "indexer/record/ptrace/first_process.h"

#include "indexer/record/ptrace/release.h"
#include "indexer/record/session/proc.h"

#include <signal.h>
#include <sys/ptrace.h>

static bool is_first(const struct task *task)
{
	return proc_status_number(task->id, "NStgid", 10) == 1;
}

bool first_process_crashes(struct task *task, int signal)
{
	siginfo_t cause;
	struct cpu cpu;
	bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL ||
	                signal == SIGFPE || signal == SIGTRAP || signal == SIGSYS;
	if (!is_fault || ptrace(PTRACE_GETSIGINFO, task->id, NULL, &cause) != 0 ||
	    cause.si_code <= 0 || !is_first(task) ||
	    proc_status_number(task->id, "SigCgt", 16) >> (signal - 1) & 1 ||
	    !cpu_read(task->id, &cpu))
		return false;
	// These two are reported after their instruction.
	if (signal == SIGSYS)
		cpu_jump(task->id, cpu_pc(&cpu) - SYSCALL_SIZE);
	else if (signal == SIGTRAP && cause.si_code == SI_KERNEL)
		cpu_jump(task->id, cpu_pc(&cpu) - 1);
	release_detach(task);
	return true;
}

// A sender from outside the namespace has no id in it.
bool first_process_is_immune(const struct task *task, int signal)
{
	siginfo_t cause;
	return signal == SIGSTOP && ptrace(PTRACE_GETSIGINFO, task->id, NULL, &cause) == 0 &&
	       cause.si_pid && is_first(task);
}
