// Decodes the two sections that clang's -fpseudo-probe-for-profiling adds. Functions are named
// there by a GUID: the first eight bytes of the MD5 of their linkage name.
#pragma once

#include "db/base/arena.h"
#include "db/base/map.h"
#include "indexer/binary/elf/symbols.h"

// A zeroed one is empty.
struct probe_listing {
	vec_string names; // of the functions that have probes
	VEC(struct listed_probe {
		uint64_t address;
		uint32_t name; // in `names`
	}) probes;
	struct arena arena;
};

// False if the sections are damaged; what was read is then not to be trusted. A file without them
// gives no probes.
bool probe_listing_read(const struct elf_file *file, const struct symbols *symbols,
                        struct probe_listing *listing);
void probe_listing_free(struct probe_listing *listing);
