// Follows a DIE's abstract origin and specification, across units and into the dwz file, to learn
// which function it stands for.
#pragma once

#include "indexer/binary/dwarf/range_lists.h"
#include "indexer/binary/dwarf/scope_names.h"
#include "indexer/binary/dwarf/unit_scan.h"

// What it takes to interpret the DIEs of one unit.
struct unit_context {
	struct line_program files;
	struct scope_names scopes;
	uint32_t language;
};

// The state of one unit's scan.
struct unit_reader {
	struct scanner *scanner;
	struct unit_scan *scan;
	struct die_walk walk;
	struct range_lists ranges;
	struct unit_context context;
	struct map known; // rows of `scan->declarations`, by the address of a DIE
};

// The row in `scan->declarations` for a subprogram or an inlined copy.
uint32_t declaration_of(struct unit_reader *reader, struct die *die);

void unit_context_free(struct unit_context *context);

static inline void unit_scan_fail(struct unit_scan *scan, enum unit_fault fault)
{
	if (!scan->fault)
		scan->fault = fault;
}
