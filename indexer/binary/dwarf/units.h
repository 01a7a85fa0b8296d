// Scans every compilation unit of a binary, on all cores.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/dwarf/unit_scan.h"
#include "indexer/binary/elf/binary_sources.h"

// A zeroed one has no units. The scans' strings last until it is freed.
struct units {
	VEC(struct unit_scan) scans; // in file order
	bool damaged;                // some units could not even be found
	bool refer_to_each_other;    // as after LTO or dwz
	struct dwarf_file file, alt_file;
	struct split_places split_places;
	VEC(struct scanner) scanners;
};

// The scans' files are ids of `paths`.
void units_scan(const struct binary_sources *sources, const struct layout *layout,
                struct source_paths *paths, struct units *units);

// Turns those ids into rows, and fills the tables `units` and `lines`. Follows
// source_paths_finish().
void units_finish(struct units *units, const struct source_paths *paths,
                  struct index_tables *tables);

// The last row of `lines` that starts at or before `offset`, or NULL. Not once that table is
// packed.
const struct line *units_line_at(const struct index_tables *tables, uint32_t offset);

void units_free(struct units *units);
