// The frames at each of many addresses, found on all cores.
#pragma once

#include "db/tables/index.h"

struct chain_frame {
	uint32_t function; // or NONE
	uint32_t body;     // of the outermost frame; else NONE
	struct call_site place;
};

// Its frames go from the innermost out. There is always one, if only of no function.
struct inline_chain {
	uint64_t address;
	uint32_t part;
	struct span frames; // in that part
};

typedef VEC(struct chain_frame) chain_frame_list;

// A zeroed one is empty.
struct inline_chains {
	VEC(struct inline_chain) chains;
	VEC(chain_frame_list) parts;
};

static inline void inline_chains_add(struct inline_chains *chains, uint64_t address)
{
	VEC_PUSH(&chains->chains, (struct inline_chain){ .address = address });
}

// Finds the frames of the addresses that were added.
void inline_chains_find(struct inline_chains *chains, const struct index *index);

static inline const struct chain_frame *inline_chain_frames(const struct inline_chains *chains,
                                                            const struct inline_chain *chain)
{
	return &chains->parts.items[chain->part].items[chain->frames.first];
}

// Leaves them empty and usable.
void inline_chains_free(struct inline_chains *chains);
