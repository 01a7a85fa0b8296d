// Turns an ELF file, and its debug info if any, into the records of db/records/binary.h, then
// has indexer/code add those of db/records/code.h.
#pragma once

#include "db/base/text.h"
#include "db/index.h"
#include "indexer/binary/elf/elf_file.h"

struct binary_sources {
	const struct elf_file *code;
	const struct elf_file *debug;        // a separate file with its DWARF or symbols, or NULL
	const struct elf_file *alt;          // the dwz file that the DWARF refers to, or NULL
	bool symbols_only;                   // read neither DWARF nor code
	const vec_string *split_directories; // more places for .dwo and .dwp files, or NULL
	// Gets the path of each .dwo that was not found, each ending in a NUL. May be NULL.
	struct text *absent_split_files;
};

// Fills `tables`, and all of `entry` but its SHA-256, paths, tags and time. Damaged DWARF is not
// an error: it lowers the debug level and adds a note. Errors do not name the path.
MUST_USE struct error *binary_read(const struct binary_sources *sources, struct binary_entry *entry,
                                   struct index_tables *tables);
