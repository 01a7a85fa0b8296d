// The system calls that the supervisor must see, by what they can do to a recording.
#pragma once

#include "db/base/compiler.h"

enum syscall_kind {
	SYSCALL_HARMLESS,
	SYSCALL_MAP,
	SYSCALL_UNMAP, // only the loader's matter
	SYSCALL_REMAP,
	SYSCALL_ATTACH, // shmat()
	SYSCALL_PROTECT,
	SYSCALL_ADVISE,
	SYSCALL_SET_ACTION,
	SYSCALL_SET_MASK,
	SYSCALL_SIGNAL_RETURN, // seen because a handler's calls all are
	SYSCALL_EXEC,
	SYSCALL_EXEC_AT,
	SYSCALL_FORK,
	SYSCALL_CLONE,
	SYSCALL_CLONE3,
	SYSCALL_PTRACE,
	SYSCALL_PRCTL,
	SYSCALL_SECCOMP,
	SYSCALL_CHANGE_USER,
	SYSCALL_KILL,
	SYSCALL_OPEN,
	SYSCALL_OPEN_AT,
	SYSCALL_WAIT,       // may have a timeout, and is not restarted by the kernel
	SYSCALL_ENDS_BURST, // harmless, but for a process whose text is a copy
};

enum syscall_kind syscall_kind_of(uint64_t number);

// For a 32-bit x86 process, which is never changed: only what could start or trace another.
enum syscall_kind syscall_kind_of_i386(uint64_t number);

struct syscall_timeout {
	unsigned number, argument;
	int result;           // when the time is up
	bool in_milliseconds; // else the argument points to a struct timespec
};

// NULL unless the call is a SYSCALL_WAIT.
const struct syscall_timeout *syscall_timeout_of(uint64_t number);
