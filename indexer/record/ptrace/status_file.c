#include "indexer/record/ptrace/status_file.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool is_stopped(const struct tasks *tasks, const char *id)
{
	const struct task *task = tasks_find(tasks, (pid_t)strtol(id, NULL, 10));
	return task && task->stopped;
}

// A thread stops at every call while it has the file open, and `ps` opens the `stat` of all.
bool status_file_shows_tracing(const struct tasks *tasks, const char *path)
{
	return starts_with(path, "/proc/") &&
	       (ends_with(path, "/status") ||
	        (ends_with(path, "/stat") && is_stopped(tasks, path + strlen("/proc/"))));
}

// The length stays, for readers that seek.
static void overwrite(char *content, const char *shown, const char *instead)
{
	char *found = strstr(content, shown);
	for (size_t i = 0; found && shown[i] != '\n' && shown[i]; i++)
		found[i] = *instead ? *instead++ : ' ';
}

static void hide_tracing(const struct task *task, uint64_t buffer, size_t size)
{
	char content[4096] = "", tracer[32];
	size = LESSER(size, sizeof content - 1);
	if (!space_read(task->space, buffer, content, size))
		return;
	// Test frameworks look for a debugger, and then answer a failure with a breakpoint.
	snprintf(tracer, sizeof tracer, "TracerPid:\t%d\n", getpid());
	overwrite(content, tracer, "TracerPid:\t0");
	// Scripts wait for the state T once they have sent SIGSTOP.
	const char *id = strstr(content, "\nPid:\t");
	if (is_stopped(task->tasks, id ? id + strlen("\nPid:\t") : content)) {
		overwrite(content, "State:\tt (tracing stop)", "State:\tT (stopped)");
		overwrite(content, ") t ", ") T");
	}
	space_write(task->space, buffer, content, size);
}

void status_file_follow(struct task *task, int64_t result)
{
	const struct syscall *call = &task->call;
	if (task->status_file < 0 || (int)call->arguments[0] != task->status_file)
		return;
	uint64_t first[2]; // as struct iovec
	if (call->number == SYS_close)
		task->status_file = -1;
	else if (result > 0 && (call->number == SYS_read || call->number == SYS_pread64))
		hide_tracing(task, call->arguments[1], (size_t)result);
	else if (result > 0 && call->number == SYS_readv &&
	         space_read(task->space, call->arguments[1], first, sizeof first))
		hide_tracing(task, first[0], LESSER((size_t)result, first[1]));
}
