// The basic blocks of one function and their dominators. The graph may have more edges than the
// code, which only weakens what it proves; where it could have fewer, `known` is false.
#pragma once

#include "db/base/dominators.h"
#include "indexer/binary/flow/transfers.h"

struct flow_block {
	struct span rows;   // in `listing.instructions`
	uint32_t dominator; // in `flow.blocks`, or NONE
	bool exits;
	bool falls_out; // into whatever follows the function
	bool reached;   // by known edges, from the entry or a landing pad
	bool falls;     // into the next block
	bool is_case;
	uint32_t predecessors; // beside a switch, whose table may name one case many times
};

// Keeps its memory from one function to the next. A zeroed one is empty.
struct flow {
	VEC(struct flow_block) blocks;
	bool known;
	bool all_code;    // no byte was left undecoded or could be data; else trust only `reached`
	                  // blocks
	vec_u32 block_of; // for each instruction that starts one
	struct graph graph;
};

void flow_build(struct flow *flow, const struct listing *listing,
                const struct transfers *transfers);
void flow_free(struct flow *flow);
