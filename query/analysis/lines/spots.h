// What the runs showed of each spot: a line and column of the source that has code. The code of a
// spot may be in many places, in inlined copies, template instances and binaries, and all add up.
#pragma once

#include "query/analysis/status/status.h"

enum spot_fact {
	SPOT_LEADS = 1 << 0,    // it is where its line's code starts in some basic block
	SPOT_HIT = 1 << 1,      // an instruction of it ran, which the optimiser may have moved
	SPOT_MEASURED = 1 << 2, // a run watched its binary block by block
	SPOT_ENDS_FUNCTION = 1 << 3,
	SPOT_INCLUDED = 1 << 4, // its function is declared in another file
};

struct spot {
	uint32_t file, line; // the file is the caller's number for it
	uint16_t column;
	uint8_t facts;
	struct verdict verdict;
};

// A zeroed one is empty.
struct spots {
	VEC(struct spot) list;
	struct map rows;
};

// The part of one binary to look at.
struct spot_scope {
	struct verdicts *verdicts;
	const vec_u32 *functions;
	const uint32_t *files; // for each file of the index: its number in the spots, or NONE
};

// Sets the row of `last_lines` for each of the functions to its last line with code.
void spots_add(struct spots *spots, const struct spot_scope *scope, uint32_t *last_lines);

// By file, line and column. Nothing can be added afterwards.
void spots_sort(struct spots *spots);
void spots_free(struct spots *spots);
