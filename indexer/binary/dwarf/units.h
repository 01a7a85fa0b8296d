// Scans every compilation unit of a binary, on all cores.
#pragma once

#include "indexer/binary/dwarf/unit_scan.h"

// A zeroed one has no units. The scans' strings last until it is freed.
struct units {
	VEC(struct unit_scan) scans; // in file order
	bool damaged;                // some units could not even be found
	struct dwarf_file file, alt_file;
	VEC(struct scanner) scanners;
};

// `alt` may be NULL. The scans' files are ids of `paths`.
void units_scan(const struct elf_file *file, const struct elf_file *alt,
                const struct layout *layout, struct source_paths *paths, struct units *units);

// Turns those ids into rows, and fills the tables `units` and `lines`. Follows
// source_paths_finish().
void units_finish(struct units *units, const struct source_paths *paths,
                  struct index_tables *tables);

void units_free(struct units *units);
