// From proved instructions to inlined copies. That an instruction of a copy ran does not show that
// the copy did: the optimiser may have hoisted it, or merged it with another copy's. A witness is
// an instruction to which that cannot have happened unmarked.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/inference/proved_code.h"

struct witness {
	uint32_t offset;
	uint32_t premise; // 0 if there is no witness
};

// One stretch of a host's code, with its rows at hand.
struct witness_part {
	uint32_t body;
	struct span calls, blocks;
	uint32_t store_count;
	const struct call *call_rows;
	const struct block *block_rows;
	const uint32_t *stores;
};

// For the copies of one host.
struct witness_search {
	const struct proved_code *code;
	uint32_t host;
	enum { TRUST_CALLS, TRUST_STORES, TRUST_ALL } trust; // each with those before it
	struct witness_part part;                            // the last one looked at
};

// The units whose compiler takes the location off every store that it merges.
struct bitmap witness_careful_units(const struct index *index);

struct witness_search witness_search_in(const struct proved_code *code,
                                        const struct bitmap *careful_units, uint32_t host);
struct witness witness_in_range(struct witness_search *search, struct code_range range);
struct witness witness_find(struct witness_search *search, uint32_t copy);
