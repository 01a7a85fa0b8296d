// Finds the pointers to code in a 64-bit binary's relocations and data.
#pragma once

#include "indexer/binary/flow/code_map.h"

// Fills the `slots`, `data_pointers` and `labels` of a map that has its bodies, and flags the
// bodies whose address is taken. The names of imports go to `strings`.
void pointers_read(struct code_map *map, struct string_pool *strings);
