// The address ranges of a DIE. They are decoded here, not by dwarf_ranges(), which looks each
// attribute up again for every range, and serves only split units that libdw has found by itself.
#pragma once

#include "indexer/binary/dwarf/die_walk.h"
#include "indexer/binary/dwarf/dwarf_file.h"
#include "indexer/binary/elf/address_range.h"

struct range_lists {
	struct encoding encoding;
	struct cursor addresses; // at the unit's part of .debug_addr
	struct cursor lists;     // .debug_rnglists or .debug_ranges
	uint64_t index_base;     // where the unit's table of lists is in that
	uint64_t offset_base;    // what a list's offset counts from
	uint64_t base_address;
};

// For the DIEs of a unit of `file`, given its own DIE.
void range_lists_begin(const struct dwarf_file *file, const struct encoding *encoding,
                       struct die *unit, struct range_lists *lists);

// Goes on from a skeleton unit to the DIEs in its split file.
void range_lists_enter_split(const struct dwarf_file *split, Dwarf_Die *skeleton,
                             struct range_lists *lists);

// Replaces `ranges` with the DIE's own, in its order and without empty ones. False at damage.
bool range_lists_read(const struct range_lists *lists, const struct die *die,
                      address_range_list *ranges);

// The DIE's DW_AT_entry_pc, or 0 if it has none that is an address.
uint64_t range_lists_entry(const struct range_lists *lists, const struct die *die);
