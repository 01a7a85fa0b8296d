// Finds the DIEs that -gsplit-dwarf moved out of a unit: in its .dwo file or in a .dwp package.
// libdw's own search knows only two places, and before 0.191 no packages.
#pragma once

#include "db/base/arena.h"
#include "indexer/binary/dwarf/dwarf_file.h"
#include "indexer/binary/elf/binary_sources.h"

struct split_places {
	vec_string directories;  // where a .dwo may have been moved to
	struct elf_file package; // zeroed if there is none
	struct archives *archives;
	struct arena arena;
};

// `debug` is the file that has the skeletons.
void split_places_init(const struct binary_sources *sources, const struct elf_file *debug,
                       struct split_places *places);
void split_places_free(struct split_places *places);

// One worker's split unit. A zeroed one is closed.
struct split_unit {
	const struct dwarf_file *file; // `own`, or `package` cut to this unit
	Dwarf *dwarf;
	Dwarf_Die die;
	struct elf_file own_source;
	struct dwarf_file own;
	struct dwarf_file package; // stays open from unit to unit
};

// Only a file with the skeleton's id is taken, so a stale one counts as missing.
bool split_unit_open(const struct split_places *places, Dwarf_Die *skeleton, const char *name,
                     const char *compiled_in, struct split_unit *unit);
void split_unit_close(struct split_unit *unit);

void split_unit_free(struct split_unit *unit);
