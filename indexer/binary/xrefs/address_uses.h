// The addresses that code names, other than as the target of a listed call.
#pragma once

#include "indexer/binary/flow/listing.h"

enum use_kind {
	USE_READS,     // it reads or writes exactly there
	USE_FORMS,     // it makes a pointer, which may then be moved
	USE_INDEXES,   // it adds a register to the address, which may lie far from what is read
	USE_GUESSED,   // it may be no address at all
	USE_UNDECODED, // bytes that were not decoded could spell it
};

struct address_use {
	uint64_t address;
	uint32_t body;     // or NONE, for code outside every body
	uint32_t offset;   // of the instruction
	uint32_t kind;     // enum use_kind
	uint32_t position; // as in `struct operand`; NONE where its register may no longer hold the
	                   // page
};

typedef VEC(struct address_use) address_use_list;

// Appends those of a decoded function.
void address_uses_of_listing(const struct code_map *map, const struct listing *listing,
                             address_use_list *uses);

// Appends what bytes of `body` could name, however they are cut into instructions.
void address_uses_of_bytes(const struct code_map *map, uint32_t body, uint64_t address,
                           uint64_t size, address_use_list *uses);

// The same, for all the code that lies in no body.
void address_uses_of_gaps(const struct code_map *map, struct decoder *decoder,
                          address_use_list *uses);

// Gives `flag` to each body that the uses from `first` on name, or CODE_UNLISTED_CALLERS if
// undecoded bytes name it. Returns the code flags of the function that has the uses.
unsigned address_uses_flag(const struct code_map *map, const address_use_list *uses, size_t first,
                           unsigned flag);
