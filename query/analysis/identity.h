// Which functions of different binaries, or of one, are the same.
#pragma once

#include "db/base/text.h"
#include "db/index.h"

// A hash of the name without suffixes and Rust hashes, and of the declaring file relative to the
// build root. It is equal across builds. `scratch` is working space.
uint64_t function_identity(const struct index *index, uint32_t function, struct text *scratch);

// As function_identity(), of the name without parameters and template arguments: overloads and
// instances share it.
uint64_t function_family(const struct index *index, uint32_t function, struct text *scratch);

// A hash that the instances of one template or generic share.
uint64_t function_definition(const struct index *index, uint32_t function, struct text *scratch);
