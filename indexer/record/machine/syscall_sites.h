// Finds the instructions of a file that may make a system call which the supervisor must see. With
// a breakpoint on each, a process need not stop at its other calls.
#pragma once

#include "indexer/binary/elf/elf_file.h"

// Addresses are link-time, and ascending.
struct syscall_sites {
	vec_u64 hooks;      // each was reached by decoding along the control flow
	vec_u64 waits;      // those of the hooks that only ever make a SYSCALL_WAIT
	vec_u64 burst_ends; // and those that only ever make a SYSCALL_ENDS_BURST
	vec_u64 spares;     // the same bytes elsewhere, for the supervisor's own use
	bool complete;      // nothing else in the file could make such a call
	bool is_loader;     // it maps libraries, and runs them where they are
};

void syscall_sites_find(const struct elf_file *file, struct syscall_sites *sites);
void syscall_sites_free(struct syscall_sites *sites);
