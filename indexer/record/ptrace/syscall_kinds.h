// The system calls that the supervisor must see, by what they can do to a recording.
#pragma once

#include "db/base/compiler.h"

enum syscall_kind {
	SYSCALL_HARMLESS,
	SYSCALL_MAP,
	SYSCALL_UNMAP, // only the loader's matter
	SYSCALL_REMAP,
	SYSCALL_PROTECT,
	SYSCALL_ADVISE,
	SYSCALL_SET_ACTION,
	SYSCALL_SET_MASK,
	SYSCALL_SIGNAL_RETURN, // seen because a handler's calls all are
	SYSCALL_EXEC,
	SYSCALL_EXEC_AT,
	SYSCALL_CLONE,
	SYSCALL_CLONE3,
	SYSCALL_PTRACE,
	SYSCALL_PRCTL,
	SYSCALL_SECCOMP,
	SYSCALL_CHANGE_USER,
	SYSCALL_OPEN,
	SYSCALL_OPEN_AT,
};

enum syscall_kind syscall_kind_of(uint64_t number);

// For a 32-bit x86 process, which is never changed: only what could start or trace another.
enum syscall_kind syscall_kind_of_i386(uint64_t number);
