// Classifies A64 instructions. They are all four bytes and the branches are a closed set of
// encodings, so this also covers the atomics and pointer authentication that Capstone 4 lacks.
#pragma once

#include "indexer/binary/decode/instruction.h"

enum { AARCH64_LENGTH = 4 };

// False for a word in an unallocated part of the encoding space, which must be data.
bool aarch64_decode(const uint8_t *bytes, uint64_t address, struct instruction *out);
