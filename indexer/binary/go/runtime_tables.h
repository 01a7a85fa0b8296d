// Where the parts of Go's function table lie in a file. The formats are those of the runtime's
// `pcHeader` and `moduledata`.
#pragma once

#include "indexer/binary/elf/elf_file.h"

struct go_tables {
	const struct elf_file *file;
	bool has_start_lines; // from Go 1.20 on
	uint32_t pc_step;     // the unit in which its tables count addresses
	uint64_t function_count;
	uint64_t text;          // the address that functions' offsets count from
	uint64_t function_data; // and that of their inline trees
	struct cursor names, unit_files, file_names, pc_values, functions;
};

// False if there are none that it knows.
bool go_tables_find(const struct elf_file *file, struct go_tables *tables);
