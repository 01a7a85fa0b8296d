// Walks the code of a binary, and adds what the runs showed of it to the spots.
#pragma once

#include "query/analysis/lines/spots/spots.h"

// The part of one binary to look at.
struct spot_scope {
	struct verdicts *verdicts;
	const vec_u32 *functions;
	const uint32_t *files; // for each file of the index: its number in the spots, or NONE
};

// Sets the row of `last_lines` for each of the functions to its last line with code.
void spots_add(struct spots *spots, const struct spot_scope *scope, uint32_t *last_lines);
