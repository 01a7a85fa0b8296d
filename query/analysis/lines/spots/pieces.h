// Cuts a function's code into pieces, each of one place in the source, one inlined copy and one
// basic block.
#pragma once

#include "db/tables/index.h"

enum piece_flag {
	PIECE_CALLS = 1 << 0,
	PIECE_ENDS_IN_CALL = 1 << 1, // its call ends its block, as one does that never returns
	PIECE_BRANCHES = 1 << 2,     // it ends a block that has several successors
	PIECE_STORES = 1 << 3,
};

struct piece {
	uint32_t offset, size;
	uint32_t instance;   // 0 for the host's own code, else 1 more than the copy's place in it
	uint32_t file, line; // line 0: the compiler gave it none
	uint32_t last_call;  // with PIECE_CALLS
	uint16_t column;
	uint16_t flags;
};

struct cut_block {
	uint32_t offset, size;
	uint32_t flags; // as in struct block
	struct span pieces;
	bool inherits_line; // its first piece goes on with the line of the block above it
};

// A zeroed one is empty. Reuse it from host to host.
struct pieces {
	VEC(struct piece) list; // by address; padding is in none
	VEC(struct cut_block) blocks;
	vec_u32 instance_at; // for each byte of a body
};

static inline void pieces_clear(struct pieces *pieces)
{
	pieces->list.count = pieces->blocks.count = 0;
}

// Appends those of `body`, which may be a cold part.
void pieces_cut(struct pieces *pieces, const struct index *index, uint32_t body);

// Sets PIECE_STORES, which takes a table that little else needs.
void pieces_find_stores(struct pieces *pieces, const struct index *index);
void pieces_free(struct pieces *pieces);
