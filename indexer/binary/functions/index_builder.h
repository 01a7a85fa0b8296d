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

struct index_builder {
	const struct elf_file *file;
	struct index_tables *tables;
	struct layout layout;
	struct symbols symbols;
	address_range_list unwound; // the functions in .eh_frame
	vec_u64 xray_addresses;     // of each id's function
	struct source_paths paths;
	struct units units;
	struct function_set functions;
	VEC(struct claim) claims;
	VEC(struct claim) body_claims; // for each body, its first
	VEC(struct host) hosts;        // by body
};

// It says that it was compiled in ".".
bool unit_lost_directory(const struct unit_scan *scan);

// Whether the source has its main file where it says.
bool builder_finds_unit_at_top(const struct index_builder *builder, const struct unit_scan *scan);

// Tells fresh `paths` of those units whose source shows them to be from below ".".
void builder_place_units(const struct index_builder *builder, struct source_paths *paths);

// Then tells `paths` of labels for the others, where two files have one path.
void builder_label_units(const struct index_builder *builder, struct source_paths *paths);

// Gives one path to a header that such units reach by several, if they could not be placed.
void builder_join_spellings(struct index_builder *builder);

// Fills `paths.checkouts`, given the unit of the program's main source file.
void builder_find_checkouts(struct index_builder *builder, const struct unit_scan *main);

// Gives each function that its debug info places nowhere the file that its code came from.
void builder_guess_files(struct index_builder *builder);

// Moves each function that its debug info places at a prototype to its definition in the source.
void builder_leave_prototypes(struct index_builder *builder);

// Fills `claims`, sorted, from the DWARF, the symbols, the sled map and the unwind table.
void builder_claim_code(struct index_builder *builder);

// Fills `hosts` and `bodies`, and the sleds' links to bodies.
void builder_make_bodies(struct index_builder *builder);

// Fills `copies`, `call_sites` and `ranges`.
void builder_make_copies(struct index_builder *builder);

// Adds the functions that have a record and no code.
void builder_add_codeless(struct index_builder *builder);

// Fills `pseudo_probes`, from the binary or from `debug`, which may be NULL.
void builder_add_pseudo_probes(struct index_builder *builder, const struct elf_file *debug);

// Sets the functions' flags for where they come from, and BINARY_LTO.
void builder_classify(struct index_builder *builder);

// Adds the functions that only the source shows. Follows builder_find_owners().
void builder_add_unrecorded(struct index_builder *builder);

// Sets FUNCTION_DEPENDENCY and FUNCTION_TEST.
void builder_find_owners(struct index_builder *builder);

// Marks the functions that may have copies the index lacks, and adds notes on what is missing.
enum debug_level builder_find_blind_spots(struct index_builder *builder);

// Part of that: marks what may be inlined in these bodies, which gcc merged with others. False if
// nothing can be.
bool builder_doubt_merged(struct index_builder *builder, const vec_u32 *merged);

// Another part: marks the functions that have copies which the DWARF only hints at.
void builder_doubt_lost_copies(struct index_builder *builder);

// Fills `functions`, its lists and `names`.
void builder_make_functions(struct index_builder *builder);

// The line table's file at an offset from `code_base`, or 0.
uint32_t builder_file_at(const struct index_builder *builder, uint32_t offset);

PRINTF(2, 3) void builder_add_note(struct index_builder *builder, const char *format, ...);

static inline struct function_draft *builder_draft(const struct index_builder *builder,
                                                   uint32_t function)
{
	return &builder->functions.drafts.items[function];
}

static inline const char *builder_path(const struct index_builder *builder, uint32_t file)
{
	return string_pool_get(&builder->tables->strings, builder->tables->files.items[file].path);
}

// The subprogram behind a claim, or NULL.
static inline struct subprogram *claim_subprogram(const struct index_builder *builder,
                                                  const struct claim *claim)
{
	return claim->subprogram == NONE ? NULL
	                                 : &builder->units.scans.items[claim->unit]
	                                            .subprograms.items[claim->subprogram];
}
