// An ELF file's DWARF, made ready for libdw: inflated, and cut off from files that libdw would
// otherwise look for by itself.
#pragma once

#include "indexer/binary/elf_file.h"

#include <elfutils/libdw.h>

enum dwarf_section { SECTION_INFO, SECTION_LINE, SECTION_LINE_STR, SECTION_STR, SECTION_COUNT };

// A zeroed one is closed.
struct dwarf_file {
	Elf *elf; // its own, since libdw edits what it is given
	VEC(void *) buffers;
	struct cursor sections[SECTION_COUNT];
	struct cursor mapping; // of the whole file; empty if it is not mapped
};

// False if the sections cannot be read. Close it either way.
bool dwarf_file_open(const struct elf_file *source, struct dwarf_file *file);
void dwarf_file_close(struct dwarf_file *file);

// A handle for one thread, or NULL. Calls on one file must not overlap.
Dwarf *dwarf_file_begin(struct dwarf_file *file);

// Drops the pages of these bytes from memory, if they can be read from the file again.
void dwarf_file_release(const struct dwarf_file *file, const void *bytes, size_t size);
