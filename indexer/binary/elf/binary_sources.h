// The files that one binary's index is read from.
#pragma once

#include "db/base/text.h"
#include "indexer/binary/elf/elf_file.h"

struct binary_sources {
	const struct elf_file *code;
	const struct elf_file *debug;        // a separate file with its DWARF or symbols, or NULL
	const struct elf_file *alt;          // the dwz file that the DWARF refers to, or NULL
	bool symbols_only;                   // read neither DWARF nor code
	const vec_string *split_directories; // more places for .dwo and .dwp files, or NULL
	struct archives *archives; // reaches those that are members of archives; may be NULL
	uint64_t built_ns;         // when the binary was last modified
	// Gets the path of each .dwo that was not found, each ending in a NUL. May be NULL.
	struct text *absent_split_files;
	// Gets the packing of finished tables, which keeps the peak of memory low. May be NULL.
	struct backlog *backlog;
};
