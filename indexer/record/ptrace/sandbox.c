#include "indexer/record/ptrace/sandbox.h"

#include "indexer/record/ptrace/release.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The filter may forbid every way to report or to exit.
_Noreturn static void rehearse_action(const struct sock_fprog *filter,
                                      const struct signal_action *action, volatile bool *allowed)
{
	prctl(PR_SET_DUMPABLE, 0); // no core file
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, filter);
	*allowed = syscall(SYS_rt_sigaction, SIGTRAP, action, NULL, sizeof action->mask) == 0;
	syscall(SYS_exit_group, 0);
	__builtin_trap();
}

// Only a trial tells. A filter that cannot be read will not be installed either.
static bool filter_forbids_action(const struct task *task, uint64_t address)
{
	struct sock_fprog filter;
	struct sock_filter code[BPF_MAXINSNS];
	if (!space_read(task->space, address, &filter, sizeof filter) ||
	    filter.len > BPF_MAXINSNS ||
	    !space_read(task->space, (uintptr_t)filter.filter, code, filter.len * sizeof *code))
		return false;
	filter.filter = code;
	bool *allowed = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (allowed == MAP_FAILED)
		return true;
	pid_t child = fork();
	if (!child)
		rehearse_action(&filter, &task->action->asked, allowed);
	bool forbids = child < 0 || waitpid(child, NULL, 0) != child || !*allowed;
	munmap(allowed, 1);
	return forbids;
}

// Libraries look for seccomp by asking for the strict mode with flags, which fails.
static bool call_forbids_action(const struct task *task)
{
	const uint64_t *arguments = task->call.arguments;
	bool by_prctl = task->kind == SYSCALL_PRCTL;
	if (by_prctl ? arguments[1] == SECCOMP_MODE_FILTER
	             : arguments[0] == SECCOMP_SET_MODE_FILTER)
		return filter_forbids_action(task, arguments[2]);
	return by_prctl ? arguments[1] == SECCOMP_MODE_STRICT
	                : arguments[0] == SECCOMP_SET_MODE_STRICT && !arguments[1];
}

bool sandbox_call_starts(struct task *task)
{
	if (task->kind == SYSCALL_PRCTL && (int)task->call.arguments[0] != PR_SET_SECCOMP)
		return true;
	bool has_action =
	        HOST_MACHINE == EM_X86_64 && task->action->asked.handler != (uintptr_t)SIG_DFL;
	if (has_action && call_forbids_action(task)) {
		if (!task_put_off_call(task))
			return false;
		task->leaves_last = true;
		release_process(
		        task, CAVEAT_PROCESS_ESCAPED,
		        "has an action for SIGTRAP and forbade rt_sigaction with seccomp, and ran unwatched from then on");
		task_resume(task, 0);
		return false;
	}
	// The filter may reach the other threads too.
	VEC_EACH (other, &task->tasks->all)
		if ((*other)->process == task->process)
			(*other)->sandboxed = true;
	return true;
}
