// Decides what each call and jump of a function is: a call, a tail call, a jump within the
// function, or a switch's jump through a table; and where such tables may lead.
#pragma once

#include "indexer/binary/flow/listing.h"

enum role {
	ROLE_CALL = 1 << 0,      // an edge of the call graph: a call or a tail jump
	ROLE_LOCAL = 1 << 1,     // a direct jump to `reference` in the same function
	ROLE_DISPATCH = 1 << 2,  // may jump to any of `cases`
	ROLE_NO_RETURN = 1 << 3, // a call that never returns
	ROLE_LEADER = 1 << 4,    // something other than the previous instruction leads here
};

// Keeps its memory from one function to the next. A zeroed one is empty.
struct transfers {
	vec_u8 roles;  // for each instruction
	vec_u32 cases; // instructions that data points to: no case is missing, some may be extra
	vec_u32 entrances; // instructions entered from outside: the entry, then the landing pads
	bool dispatches;
	bool all_known;     // the above are all the ways into any instruction
	bool overlapping;   // a jump lands inside an instruction, so some code went undecoded
	bool may_hold_data; // it points into itself, and has no jump that could use the pointer
	vec_u64 tables;
};

void transfers_find(struct transfers *transfers, const struct code_map *map,
                    const struct listing *listing);
void transfers_free(struct transfers *transfers);

// What a call or jump leads to, if it is the start of a body or an import; else NULL.
static inline const struct call_target *transfer_target(const struct code_map *map,
                                                        const struct instruction *instruction)
{
	if (!instruction->reference)
		return NULL;
	return code_map_target(map,
	                       instruction->flags & INSN_INDIRECT ? &map->slots : &map->entries,
	                       instruction->reference);
}
