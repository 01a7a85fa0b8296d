// What compilers record of the places where a function's source is reached, whether or not an
// instruction of it is left there. Offsets are from `binary_facts.code_base`.
#pragma once

#include "db/records/table.h"

// gcc's DW_AT_entry_pc. Sorted by copy; not every copy has one.
struct copy_entry {
	uint32_t copy, offset;
};

// From clang's -fpseudo-probe-for-profiling: if the instruction at `offset` ran, so did `function`.
// Sorted by offset.
struct pseudo_probe {
	uint32_t offset;
	uint32_t body;
	uint32_t function;
	uint32_t caller; // the function that it was inlined in, or NONE
	uint32_t site;   // if it marks the function's entry: which of the caller's calls that is
	// The scheduler can lift a probe above calls that the source makes first. This is how far
	// behind `offset` the first call starts that is not among those; NONE if that is not known.
	uint32_t lead;
};

// clang-format off
#define ENTRY_TABLES(X) \
	X(INDEX_COPY_ENTRIES, copy_entries, copy_entry, struct copy_entry, 4, \
	  DELTA(copy_entry, copy) | DELTA(copy_entry, offset)) \
	X(INDEX_PSEUDO_PROBES, pseudo_probes, pseudo_probe, struct pseudo_probe, 4, \
	  DELTA(pseudo_probe, offset) | DELTA(pseudo_probe, body))
// clang-format on
