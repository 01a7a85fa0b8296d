// Decodes the x86-64 encodings that compilers commonly emit, some twenty times as fast as Capstone,
// which takes the rest. tests/unit/x86_common_test.c holds the two equal on real code.
#pragma once

#include "indexer/binary/decode/instruction.h"

// It may read this many bytes, whatever the instruction's length.
enum { X86_READ_AHEAD = 32 };

// False for an encoding that it leaves to Capstone.
bool x86_common_decode(const uint8_t *bytes, uint64_t address, struct instruction *out);
