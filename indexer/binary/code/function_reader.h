// Decodes one function at a time into calls, blocks and stores. One reader serves one thread.
#pragma once

#include "indexer/binary/code/code_digest.h"
#include "indexer/binary/flow/flow.h"
#include "indexer/binary/xrefs/address_uses.h"

// Where a body's records wait until they are put in order of address.
struct body_records {
	const struct function_reader *reader;
	struct span calls, blocks, stores;
	uint64_t digest;
};

struct function_reader {
	const struct code_map *map;
	struct decoder decoder;
	struct listing listing;
	struct transfers transfers;
	struct flow flow;
	struct code_digester digester;

	VEC(struct call) calls;
	VEC(struct block)
	blocks; // `dominator` counts through the function's parts, main body first
	vec_u32 stores;
	address_use_list uses;
	thread_offset_list thread_offsets;
};

// Reads the function that `body` leads. Fills the rows of `records` for it and its cold parts, and
// flags bodies in the map.
void function_read(struct function_reader *reader, uint32_t body, struct body_records *records);

// Whether no path leads out of the function that `body` leads, but by unwinding or exiting.
bool function_never_returns(struct function_reader *reader, uint32_t body);

void function_reader_free(struct function_reader *reader);
