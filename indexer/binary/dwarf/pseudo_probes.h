// Decodes the two sections that clang's -fpseudo-probe-for-profiling adds. Functions are named
// there by a GUID: the first eight bytes of the MD5 of their linkage name.
#pragma once

#include "db/base/arena.h"
#include "db/base/map.h"
#include "indexer/binary/elf/symbols.h"

// A zeroed one is empty.
struct probe_listing {
	vec_string names; // of the functions that have probes
	// A function, or a call of one that was inlined.
	VEC(struct probe_node {
		uint32_t name;   // in `names`, or NONE
		uint32_t parent; // NONE for a function
		uint32_t site;
		uint32_t depth;
	}) nodes;
	VEC(struct listed_probe {
		uint64_t address;
		uint32_t node;
		uint32_t site; // its number in the function if it is a call's; else 0
		bool is_entry;
	}) probes;
	struct arena arena;
};

// False if the sections are damaged; what was read is then not to be trusted. A file without them
// gives no probes.
bool probe_listing_read(const struct elf_file *file, const struct symbols *symbols,
                        struct probe_listing *listing);
void probe_listing_free(struct probe_listing *listing);

// Whether the source surely enters the node before it makes that call. Merged code loses its order.
bool probe_call_follows(const struct probe_listing *listing, const struct listed_probe *call,
                        uint32_t node);
