// How to ask a binary's build for debug info.
#pragma once

#include "indexer/binary/elf/elf_file.h"

// Whether rustc compiled some of the file. That shows even when it is stripped.
bool built_by_rustc(const struct elf_file *file);

// What follows "build with": the variable of the Cargo profile that the file lies in, or else
// rustc's flag. With `is_stripped`, also the setting that keeps the result.
ALLOCATES char *rust_debug_setting(const struct elf_file *file, bool is_stripped);
