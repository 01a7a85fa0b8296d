// A program that copies its own code and runs the copy takes the breakpoints along, as V8 can with
// its built-in functions. Nothing announces a read, so such a copy is known by the bytes around it.
#pragma once

#include "indexer/record/ptrace/space.h"

// If the breakpoint at `address`, outside all mappings, is a copy of a probe's, puts the file's
// byte there and notes the doubt. `may_be_own` says that the program handles breakpoints of its
// own.
bool copied_code_mend(struct space *space, uint64_t address, bool may_be_own);

// A mocking library reads a function's start, writes over it, and later puts back what it read.
// Gives whether the breakpoint at `address`, in pages that the program has made writable, is such a
// one of ours.
bool copied_code_is_back(const struct space *space, const struct mapping *mapping, uint64_t address,
                         bool may_be_own);

// Looks for the program's own writing in that range, which is about to change its protection.
void copied_code_note_patches(const struct space *space, struct mapping *mapping, uint64_t start,
                              uint64_t end);
