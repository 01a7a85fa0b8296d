// Finds the targets of x86-64 calls through a register. rustc, and C compilers with -fno-plt, load
// a function's address from the GOT once and then call it several times.
#pragma once

#include "indexer/binary/flow/flow.h"

// Rewrites each such call or tail jump as if it named its target itself, where every path to it
// leaves the same function's address in the register.
void register_calls_resolve(const struct code_map *map, const struct flow *flow,
                            struct listing *listing);
