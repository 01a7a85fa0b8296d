// The sleds that LLVM emits for each architecture, before and after patching.
#pragma once

#include "db/records/binary.h"
#include "db/records/code.h"
#include "indexer/binary/elf/elf_file.h"

struct sled_shape {
	enum sled_state state;
	unsigned size; // of an unexpected one, what it should have been
	bool jumps_over_itself;
};

// `code` starts at the sled.
struct sled_shape sled_shape_of(const struct elf_file *file, const struct sled *sled,
                                struct cursor code);
