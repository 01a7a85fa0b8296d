#include "indexer/record/ptrace/descriptors.h"

#include "indexer/record/session/proc.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum { MINOR_ZERO = 5, MINOR_URANDOM = 9 };

static enum descriptor_kind device_kind(unsigned major, unsigned minor)
{
	switch (major) {
	case TTY_MAJOR:
	case TTYAUX_MAJOR:
	case UNIX98_PTY_SLAVE_MAJOR:
		return DESCRIPTOR_PIPE;
	case MEM_MAJOR:
		return minor >= MINOR_ZERO && minor <= MINOR_URANDOM ? DESCRIPTOR_ENDLESS
		                                                     : DESCRIPTOR_OTHER;
	default:
		return DESCRIPTOR_OTHER;
	}
}

static enum descriptor_kind socket_kind(const char *path)
{
	char protocol[32] = "";
	getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
	if (strstr(protocol, "TCP"))
		return DESCRIPTOR_TCP;
	return starts_with(protocol, "UNIX-STREAM") ? DESCRIPTOR_LOCAL_STREAM : DESCRIPTOR_OTHER;
}

// A FUSE server must not be asked, as it may be waiting for the supervisor.
static bool read_status(const char *path, struct statx *status)
{
	return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, status) == 0;
}

enum descriptor_kind descriptor_kind_of(const struct task *task, int descriptor)
{
	struct proc_path path = proc_path(task->id, "fd/%d", descriptor);
	struct statx status;
	if (!read_status(path.text, &status))
		return DESCRIPTOR_OTHER;
	if (S_ISSOCK(status.stx_mode))
		return socket_kind(path.text);
	if (S_ISCHR(status.stx_mode))
		return device_kind(status.stx_rdev_major, status.stx_rdev_minor);
	return S_ISFIFO(status.stx_mode) ? DESCRIPTOR_PIPE : DESCRIPTOR_OTHER;
}

uint64_t descriptor_inode(const struct task *task, int descriptor)
{
	struct statx status;
	return read_status(proc_path(task->id, "fd/%d", descriptor).text, &status) ? status.stx_ino
	                                                                           : 0;
}

// The thread itself asks, as containers forbid the supervisor to borrow a descriptor.
int64_t descriptor_timeout_ns(struct task *task, int descriptor, int option)
{
	struct answer {
		struct timeval limit;
		socklen_t size;
	} answer = { .size = sizeof answer.limit };
	uint64_t scratch = task_scratch(task);
	struct syscall call = { SYS_getsockopt,
		                { (uint64_t)descriptor, SOL_SOCKET, (uint64_t)option, scratch,
		                  scratch + offsetof(struct answer, size) } };
	if (task->sandboxed || task->stopped ||
	    task_inject_with(task, 0, &call, &answer, sizeof answer) != 0 ||
	    answer.limit.tv_sec > INT32_MAX)
		return 0;
	return (answer.limit.tv_sec * 1000000 + answer.limit.tv_usec) * 1000;
}
