// Cuts a body's code into pieces, each of one place in the source, one inlined copy and one basic
// block.
#pragma once

#include "db/tables/index.h"

enum piece_flag {
	PIECE_STARTS_BLOCK = 1 << 0,
	PIECE_CALLS = 1 << 1,
	PIECE_ENDS_IN_CALL = 1 << 4, // its call ends its block, as one does that never returns
	PIECE_IN_JOIN = 1 << 2,      // several blocks lead to its block
	PIECE_FOLLOWS_TEST =
	        1 << 3, // it starts the body, or a block that only a fall through leads to
};

struct piece {
	uint32_t offset, size;
	uint32_t copy;       // the innermost that holds it, or NONE
	uint32_t file, line; // line 0: the compiler gave it none
	uint16_t column;
	uint16_t flags;
};

// A zeroed one is empty. Reuse it from body to body.
struct pieces {
	VEC(struct piece) list; // by address; padding is in none
	vec_u32 copy_at;        // for each byte of the body
};

// Replaces the pieces with those of `body`, which may be a cold part.
void pieces_cut(struct pieces *pieces, const struct index *index, uint32_t body);
void pieces_free(struct pieces *pieces);
