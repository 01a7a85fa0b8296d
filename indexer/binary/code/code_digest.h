// A hash of a body's instructions that stays the same when it, or anything that it names, moves.
// Padding and XRay's sleds do not count, and a jump counts by the instruction that it leads to.
#pragma once

#include "indexer/binary/xrefs/thread_offsets.h"

// Working space that is kept from one function to the next. A zeroed one is empty.
struct code_digester {
	vec_u8 bytes, masked;
	vec_u32 ordinals; // for each instruction, how many before it in its part count
	vec_u32 pages;    // AArch64: for each instruction, the registers that may hold a page
};

// Appends to `offsets` the numbers that it leaves out.
uint64_t code_digest_of(struct code_digester *digester, const struct code_map *map,
                        const struct listing *listing, const struct part *part,
                        thread_offset_list *offsets);

void code_digester_free(struct code_digester *digester);
