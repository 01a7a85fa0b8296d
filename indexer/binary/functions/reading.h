// The state of one binary_read(), and its stages in the order they run.
#pragma once

#include "db/base/text.h"
#include "db/records/entries.h"
#include "indexer/binary/dwarf/units.h"
#include "indexer/binary/functions/function_set.h"

// One source's word that a function has code at an address.
struct claim {
	uint64_t address;
	uint64_t entry;              // for a cold part: its owner's address, if the DWARF gives it
	const struct symbol *symbol; // or NULL
	uint32_t size;               // 0 if unknown
	uint32_t function;
	uint32_t unit, subprogram; // or NONE
	uint32_t order;            // among the claims on an address; the surest first
	bool cold;
};

// A subprogram whose inlined copies lie in a body.
struct host {
	uint32_t body, unit, subprogram;
	bool placed; // its addresses hold for the body
};

struct reading {
	const struct elf_file *file;
	struct index_tables *tables;
	struct layout layout;
	struct symbols symbols;
	extent_list unwound;    // the functions in .eh_frame
	vec_u64 xray_addresses; // of each id's function
	struct source_paths paths;
	struct units units;
	struct function_set functions;
	VEC(struct claim) claims;
	VEC(struct claim) body_claims; // for each body, its first
	VEC(struct host) hosts;        // by body
};

// Gives each function that its debug info places nowhere the file that its code came from.
void reading_guess_files(struct reading *reading);

// Fills `claims`, sorted, from the DWARF, the symbols, the sled map and the unwind table.
void reading_claim_code(struct reading *reading);

// Fills `hosts` and `bodies`, and the sleds' links to bodies.
void reading_make_bodies(struct reading *reading);

// Fills `copies`, `call_sites` and `ranges`.
void reading_make_copies(struct reading *reading);

// Sets the functions' flags for where they come from, and BINARY_LTO.
void reading_classify(struct reading *reading);

// Marks the functions that may have copies the index lacks, and adds notes on what is missing.
enum debug_level reading_find_blind_spots(struct reading *reading);

// Part of that: marks what may be inlined in these bodies, which gcc merged with others. False if
// nothing can be.
bool reading_doubt_merged(struct reading *reading, const vec_u32 *merged);

// Another part: marks the functions that have copies which the DWARF only hints at.
void reading_doubt_lost_copies(struct reading *reading);

// Fills `functions`, its lists and `names`.
void reading_make_functions(struct reading *reading);

// The line table's file at an offset from `code_base`, or 0.
uint32_t reading_file_at(const struct reading *reading, uint32_t offset);

PRINTF(2, 3) void reading_add_note(struct reading *reading, const char *format, ...);

static inline struct function_draft *reading_draft(const struct reading *reading, uint32_t function)
{
	return &reading->functions.drafts.items[function];
}

static inline const char *reading_path(const struct reading *reading, uint32_t file)
{
	return string_pool_get(&reading->tables->strings, reading->tables->files.items[file].path);
}

// The subprogram behind a claim, or NULL.
static inline struct subprogram *claim_subprogram(const struct reading *reading,
                                                  const struct claim *claim)
{
	return claim->subprogram == NONE ? NULL
	                                 : &reading->units.scans.items[claim->unit]
	                                            .subprograms.items[claim->subprogram];
}
