// From proved instructions to inlined copies. That an instruction of a copy ran does not show that
// the copy did: the optimiser may have hoisted it, or merged it with another copy's. A witness is
// an instruction to which that cannot have happened unmarked.
#pragma once

#include "query/analysis/proved_code.h"

struct witness {
	uint32_t offset;
	uint32_t premise; // 0 if there is no witness
};

// For the copies of one host.
struct witness_search {
	const struct proved_code *code;
	uint32_t host;
	enum { TRUST_CALLS, TRUST_STORES, TRUST_ALL } trust; // each with those before it
};

struct witness_search witness_search_in(const struct proved_code *code, uint32_t host);
struct witness witness_find(const struct witness_search *search, uint32_t copy);
