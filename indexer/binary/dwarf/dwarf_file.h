// An ELF file's DWARF, made ready for libdw: inflated, and cut off from files that libdw would
// otherwise look for by itself.
#pragma once

#include "indexer/binary/elf/elf_file.h"

#include <elfutils/libdw.h>

enum dwarf_section {
	SECTION_INFO,
	SECTION_ABBREV,
	SECTION_LINE,
	SECTION_LINE_STR,
	SECTION_STR,
	SECTION_STR_OFFSETS,
	SECTION_ADDR,
	SECTION_RANGES,
	SECTION_RNGLISTS,
	SECTION_CU_INDEX,
	SECTION_COUNT
};

// A zeroed one is closed.
struct dwarf_file {
	Elf *elf; // its own, since libdw edits what it is given
	VEC(void *) buffers;
	struct cursor sections[SECTION_COUNT];
	struct cursor whole_sections[SECTION_COUNT]; // as before any dwarf_file_cut()
	Elf_Scn *handles[SECTION_COUNT];
	struct cursor mapping; // of the whole file; empty if it is not mapped
	bool owns_mapping;     // else libelf does
};

// With `split`, it takes the .dwo sections. False if they cannot be read; close it either way.
bool dwarf_file_open(const struct elf_file *source, bool split, struct dwarf_file *file);
void dwarf_file_close(struct dwarf_file *file);

// Shows later handles only a part of a section. False if it has no such part.
bool dwarf_file_cut(struct dwarf_file *file, enum dwarf_section section, uint64_t offset,
                    uint64_t size);

// A handle for one thread, or NULL. Calls on one file must not overlap.
Dwarf *dwarf_file_begin(struct dwarf_file *file);

// Drops the pages of these bytes from memory, if they can be read from the file again.
void dwarf_file_release(const struct dwarf_file *file, const void *bytes, size_t size);
