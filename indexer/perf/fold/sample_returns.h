// Whether an address from a stack is really a return address. A frame-pointer walk through code
// without frame pointers yields arbitrary words, and a pointer to a function is no sign that the
// function before it ran.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/elf/elf_file.h"

enum return_check {
	RETURN_UNCHECKED,
	RETURN_CONFIRMED,
	RETURN_REFUTED,
	RETURN_FROM_SIGNAL, // the kernel put it there: no call precedes it
};

// Asks the index, and where that has not decoded the code, `file`: the same binary, or a zeroed
// one.
enum return_check return_address_check(const struct index *index, const struct elf_file *file,
                                       uint64_t address);

// Whether signal handlers return to `address`. False for a zeroed file.
bool address_is_sigreturn(const struct elf_file *file, uint64_t address);
