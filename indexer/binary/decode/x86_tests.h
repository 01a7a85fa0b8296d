// What the conditional jumps of x86-64 code test.
#pragma once

#include "indexer/binary/decode/instruction.h"

// Whether the branch that ends these instructions surely tests a value that they read from memory,
// or that a call returned. `bytes` are those of the first.
bool x86_branches_on_memory(const struct instruction *first, size_t count, const uint8_t *bytes);
