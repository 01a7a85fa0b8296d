// Finds the pointers in a 64-bit binary's relocations and data.
#pragma once

#include "indexer/binary/flow/code_map.h"

// Fills the `slots`, `pointers` and `labels` of a map that has its bodies, and flags the bodies
// whose address is taken. The names of imports go to `strings`.
void pointers_read(struct code_map *map, struct string_pool *strings);

// False for code, and for the tables of tools that name every function without ever calling one.
bool section_is_program_data(const struct elf_section *section);

static inline bool section_is_got(const struct elf_section *section)
{
	return !strcmp(section->name, ".got") || !strcmp(section->name, ".got.plt");
}
