#include "indexer/record/machine/syscall_kinds.h"

#include <errno.h>
#include <sys/syscall.h>

// On every processor. Older headers lack them.
enum { CLONE3 = 435, OPENAT2 = 437, EPOLL_PWAIT2 = 441, MSEAL = 462 };

const struct syscall_timeout *syscall_timeout_of(uint64_t number)
{
	static const struct syscall_timeout all[] = {
#ifdef SYS_epoll_wait
		{ SYS_epoll_wait, 3, .in_milliseconds = true },
#endif
		{ SYS_epoll_pwait, 3, .in_milliseconds = true },
		{ EPOLL_PWAIT2, 3 },
		{ SYS_io_getevents, 4 },
		{ SYS_rt_sigtimedwait, 2, -EAGAIN },
		{ SYS_semtimedop, 3, -EAGAIN },
	};
	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i].number == number)
			return &all[i];
	return NULL;
}

enum syscall_kind syscall_kind_of(uint64_t number)
{
	switch (number) {
#ifdef SYS_mmap
	case SYS_mmap:
		return SYSCALL_MAP;
#endif
	case SYS_munmap:
		return SYSCALL_UNMAP;
	case SYS_mremap:
		return SYSCALL_REMAP;
	case SYS_shmat:
		return SYSCALL_ATTACH;
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		return SYSCALL_PROTECT;
	case SYS_madvise:
		return SYSCALL_ADVISE;
	case SYS_rt_sigaction:
		return SYSCALL_SET_ACTION;
	case SYS_rt_sigprocmask:
		return SYSCALL_SET_MASK;
	case SYS_rt_sigreturn:
		return SYSCALL_SIGNAL_RETURN;
	case SYS_execve:
		return SYSCALL_EXEC;
	case SYS_execveat:
		return SYSCALL_EXEC_AT;
#ifdef SYS_fork
	case SYS_fork:
		return SYSCALL_FORK;
#endif
	case SYS_clone:
		return SYSCALL_CLONE;
	case CLONE3:
		return SYSCALL_CLONE3;
	case SYS_ptrace:
		return SYSCALL_PTRACE;
	case SYS_prctl:
		return SYSCALL_PRCTL;
	case SYS_seccomp:
		return SYSCALL_SECCOMP;
	case SYS_kill:
		return SYSCALL_KILL;
	case SYS_setuid:
	case SYS_setgid:
	case SYS_setreuid:
	case SYS_setregid:
	case SYS_setresuid:
	case SYS_setresgid:
	case SYS_setfsuid:
	case SYS_setfsgid:
		return SYSCALL_CHANGE_USER;
#ifdef SYS_open
	case SYS_open:
		return SYSCALL_OPEN;
#endif
	case SYS_openat:
		return SYSCALL_OPEN_AT;
#ifdef __x86_64__
	case SYS_arch_prctl: // it can turn on a shadow stack
	case SYS_mlockall:
	case SYS_prlimit64:
	case SYS_setrlimit:
	case SYS_vfork:
	case MSEAL:
	case OPENAT2:
		return SYSCALL_ENDS_BURST;
#endif
	default:
		return syscall_timeout_of(number) ? SYSCALL_WAIT : SYSCALL_HARMLESS;
	}
}

enum syscall_kind syscall_kind_of_i386(uint64_t number)
{
	enum { EXECVE = 11, PTRACE = 26, CLONE = 120, EXECVEAT = 358 };
	switch (number) {
	case EXECVE:
		return SYSCALL_EXEC;
	case EXECVEAT:
		return SYSCALL_EXEC_AT;
	case PTRACE:
		return SYSCALL_PTRACE;
	case CLONE:
		return SYSCALL_CLONE;
	case CLONE3:
		return SYSCALL_CLONE3;
	default:
		return SYSCALL_HARMLESS;
	}
}
