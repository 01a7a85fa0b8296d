// A program that copies its own code and runs the copy takes the breakpoints along, as V8 can with
// its built-in functions. Nothing announces a read, so such a copy is known by the bytes around it.
#pragma once

#include "indexer/record/ptrace/space.h"

// If the breakpoint at `address`, outside all mappings, is a copy of a probe's, puts the file's
// byte there and notes the doubt. `may_be_own` says that the program handles breakpoints of its
// own.
bool copied_code_mend(struct space *space, uint64_t address, bool may_be_own);
