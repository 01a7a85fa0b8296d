// MiniDebugInfo: an ELF file with the symbols that .dynsym lacks, packed with xz into the section
// .gnu_debugdata of a stripped binary.
#pragma once

#include "indexer/binary/elf/elf_file.h"

// Leaves `debug` alone if there is no such section. `bytes` must outlive it.
MUST_USE struct error *debug_embedded_open(const struct elf_file *binary, vec_u8 *bytes,
                                           struct elf_file *debug);
