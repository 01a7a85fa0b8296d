// Names for the code that no index lists as functions: PLT stubs and the vDSO. Each adds nothing
// where it finds no name, or if `file` is zeroed.
#pragma once

#include "db/base/text.h"
#include "indexer/binary/elf/elf_file.h"

// "memcpy@plt". Knows only x86-64's stubs.
void elf_add_stub_name(struct text *out, const struct elf_file *file, uint64_t address);

// The global dynamic symbol that covers `address`.
void elf_add_exported_name(struct text *out, const struct elf_file *file, uint64_t address);
