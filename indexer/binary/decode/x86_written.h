// Which general registers an x86-64 instruction may write. Capstone knows too, but would take
// longer than the rest of indexing. tests/unit/x86_common_test.c holds this to it.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { X86_ALL_REGISTERS = 0xffff };

// Bit N stands for the register that is encoded as N. An uncommon instruction gives all of them.
// `length` is that of the instruction.
unsigned x86_written_registers(const uint8_t *bytes, size_t length);
