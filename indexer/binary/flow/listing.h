// The instructions of one function: its main body, then its cold parts. A sled that is jumped
// over counts as one plain instruction.
#pragma once

#include "indexer/binary/flow/code_map.h"

struct part {
	uint32_t body;
	uint32_t size;
	uint64_t address;
	size_t position;  // of its first byte in `listing.rows`
	struct span rows; // in `listing.instructions`
};

// Keeps its memory from one function to the next. A zeroed one is empty.
struct listing {
	VEC(struct part) parts;
	instruction_list instructions;
	vec_u32 rows; // for each byte, the instruction that starts there; else stale
	bool whole;   // every byte was decoded
};

void listing_read(struct listing *listing, const struct code_map *map, struct decoder *decoder,
                  uint32_t body);
void listing_free(struct listing *listing);

// The part that holds `address`, or NULL.
static inline const struct part *listing_part_at(const struct listing *listing, uint64_t address)
{
	VEC_EACH (part, &listing->parts)
		if (address - part->address < part->size)
			return part;
	return NULL;
}

// The instruction that starts at `address`, or NONE.
static inline uint32_t listing_row_at(const struct listing *listing, uint64_t address)
{
	const struct part *part = listing_part_at(listing, address);
	uint32_t row =
	        part ? listing->rows.items[part->position + (address - part->address)] : NONE;
	bool starts = row < listing->instructions.count &&
	              listing->instructions.items[row].address == address;
	return starts ? row : NONE;
}

// Whether `address` is just past a part. Compilers send cases that cannot happen there.
static inline bool listing_ends_at(const struct listing *listing, uint64_t address)
{
	VEC_EACH (part, &listing->parts)
		if (address == part->address + part->size)
			return true;
	return false;
}
