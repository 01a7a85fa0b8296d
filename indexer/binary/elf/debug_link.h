// How an ELF file names the other files that hold its debug info.
#pragma once

#include "indexer/binary/elf/elf_file.h"

struct debug_link {
	struct build_id id; // of the wanted file; size 0 if unknown
	const char *name;   // "" if unknown. Borrowed from the linking file.
	bool has_crc;
	uint32_t crc;
};

// A binary's link to its separate debug file: its build id and .gnu_debuglink.
struct debug_link debug_link_to_debug(const struct elf_file *binary);

// The link to the file into which dwz moved shared DWARF: .gnu_debugaltlink, or DWARF 5's
// .debug_sup. False if there is none.
bool debug_link_to_alt(const struct elf_file *file, struct debug_link *link);

// The id by which links name this file.
struct build_id debug_link_id_of(const struct elf_file *file);

// Whether it holds debug info and no code: a separate debug file, a dwz file, a .dwo or a .dwp.
bool debug_file_recognise(const struct elf_file *file);

static inline bool build_ids_match(const struct build_id *one, const struct build_id *other)
{
	return one->size && one->size == other->size &&
	       !memcmp(one->bytes, other->bytes, one->size);
}
