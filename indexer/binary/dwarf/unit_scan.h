// What one compilation unit says of functions, inlined copies and lines. Units are scanned in
// parallel, each into a result of its own, and joined afterwards in file order.
#pragma once

#include "db/base/arena.h"
#include "indexer/binary/dwarf/line_program.h"
#include "indexer/binary/dwarf/split_unit.h"
#include "indexer/binary/naming/linkage.h"

enum declaration_flag {
	DECLARED_EXTERNAL = 1 << 0,
	DECLARED_ARTIFICIAL = 1 << 1,
	DECLARED_INLINE = 1 << 2,
	// It has no linkage name, and `key` is its source name, which overloads may share.
	DECLARED_BY_NAME = 1 << 3,
	DECLARED_WITH_COPIES = 1 << 4, // in its unit, if only in discarded code
	DECLARED_INLINED = 1 << 5,     // by DW_AT_inline
	DECLARED_WITH_DROPPED_CODE = 1 << 6,
};

// A function as its DIE, abstract origin and specification describe it together.
struct declaration {
	struct linkage key; // its text is NULL if there is no name at all
	const char *name;   // DW_AT_name, or NULL
	uint32_t file, line;
	uint32_t flags;
	uint32_t function; // NONE until it is given to one
};

// An out-of-line instance of a function.
struct subprogram {
	uint32_t declaration;
	struct span ranges; // its entry's first; none if it has no code in this binary
	struct span copies;
	bool discarded;    // it had code, which the linker dropped or folded
	bool said_inlined; // by DW_AT_inline
};

struct scanned_copy {
	uint32_t declaration;
	struct span ranges;
	uint32_t entry;      // its offset, or NONE
	uint32_t file, line; // of the call
	uint16_t column, depth;
};

enum unit_fault { FAULT_NONE, FAULT_DAMAGED, FAULT_NO_SPLIT_FILE, FAULT_NO_ALT_FILE };

// Files are ids of source_paths until the scans are finished, and rows of `files` then. Strings
// are borrowed from the debug info.
struct unit_scan {
	uint64_t offset, size; // of its DIE in .debug_info, and of the unit
	uint32_t file, language, dwarf_version;
	const char *compiled_in, *producer;
	vec_string header_directories; // that its line table names, but for the toolchain's
	const uint8_t *md5;            // of its main file, or NULL
	const char *split_file;        // the name of its .dwo, or NULL
	enum unit_fault fault;
	bool name_too_long;   // over LIMIT_NAME_BYTES; the scan then stopped
	bool folding_unclear; // symbols do not tell which of its discarded functions were folded
	bool lines_only;
	bool lists_calls; // some function has DW_AT_call_all_calls
	bool link_time_optimised;
	struct span code; // in `ranges`
	VEC(struct declaration) declarations;
	VEC(struct subprogram) subprograms;
	VEC(struct scanned_copy) copies;
	VEC(struct code_range) ranges;
	struct unit_lines lines;
	struct arena arena;
};

// What one worker keeps from unit to unit.
struct scanner {
	const struct dwarf_file *file, *alt_file;
	const struct layout *layout;
	struct source_paths *paths;
	const struct split_places *split_places;
	Dwarf *dwarf, *alt;
	struct split_unit split;
	// Units that DIEs have referred into, by the address of their Dwarf_CU.
	struct map other_unit_rows;
	VEC(struct unit_context *) other_units;
};

// Scans the unit at `scan->offset`.
void unit_scan_run(struct scanner *scanner, struct unit_scan *scan);
void unit_scan_free(struct unit_scan *scan);

bool unit_is_assembly(const struct unit_scan *scan);
bool unit_is_c(const struct unit_scan *scan);
bool unit_is_go(const struct unit_scan *scan);
bool unit_is_unoptimised(const struct unit_scan *scan); // false if that is not known
bool unit_is_gcc(const struct unit_scan *scan);
bool unit_is_rust(const struct unit_scan *scan);
