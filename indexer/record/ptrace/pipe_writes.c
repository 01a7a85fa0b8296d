#include "indexer/record/ptrace/pipe_writes.h"

#include "indexer/record/session/proc.h"

#include <sys/stat.h>
#include <sys/syscall.h>

enum { DESCRIPTOR, BUFFER, SIZE };

// The kernel's own result for a write that a signal ended before its first byte.
enum { INTERRUPTED = -512 };

static bool is_pipe(const struct task *task, int descriptor)
{
	struct stat status;
	return stat(proc_path(task->id, "fd/%d", descriptor).text, &status) == 0 &&
	       S_ISFIFO(status.st_mode);
}

void pipe_write_resume(struct task *task, const struct cpu *cpu)
{
	struct syscall call;
	int64_t written;
	if (!cpu_syscall(cpu, &call, &written) || call.number != SYS_write || written <= 0 ||
	    (uint64_t)written >= call.arguments[SIZE] || task->fate != FATE_WATCHED ||
	    !task->space->spare_syscall || !is_pipe(task, (int)call.arguments[DESCRIPTOR]))
		return;
	struct cpu rest = *cpu;
	// A stop cuts it short without a tracer too, so SIGCONT must not resume it.
	if (task->stopped) {
		cpu_forget_syscall(&rest);
		cpu_write(task->id, &rest);
		return;
	}
	task->writes_rest = true;
	task->short_write = *cpu;
	call.arguments[BUFFER] += (uint64_t)written;
	call.arguments[SIZE] -= (uint64_t)written;
	cpu_prepare_syscall(&rest, task->space->spare_syscall, &call);
	cpu_write(task->id, &rest);
}

void pipe_write_return(struct task *task, int64_t result)
{
	if (!task->writes_rest)
		return;
	task->writes_rest = false;
	struct cpu *cpu = &task->short_write;
	struct syscall call;
	int64_t written;
	cpu_syscall(cpu, &call, &written);
	if (result < 0 && result != INTERRUPTED)
		cpu_forget_syscall(cpu); // or SIGPIPE would resume it again
	else if (result)
		task_interrupt(task); // to write what may still be left
	cpu_set_result(cpu, written + GREATER(result, 0));
	cpu_write(task->id, cpu);
}
