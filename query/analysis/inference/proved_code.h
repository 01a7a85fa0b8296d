// The instructions of one binary that are proved to have run, and all that follows from them
// through dominators and the call graph. inference.c supplies the first facts.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/inference/inference.h"

// What a proof started from.
struct premise {
	enum proof_rule rule;
	uint32_t other; // as in `struct proof`
};

enum body_fact {
	FACT_RAN = 1 << 0,
	FACT_LEFT = 1 << 1,      // it passed one of its exits
	FACT_HAS_PROOF = 1 << 2, // some call or block of it is proved
};

// Premises are numbered from 1 here; 0 means that nothing is proved.
struct proved_block {
	uint32_t end; // instructions that start below this offset ran
	uint32_t premise;
};

// Bodies are owners, and the first of their fold.
struct proved_code {
	const struct index *index;
	uint8_t *facts;     // for each body
	uint32_t *shown_by; // for each body that no log names: the call, to it or in it, that ran
	uint32_t *calls;    // for each call: its premise
	struct proved_block *blocks;
	VEC(struct premise) premises;

	VEC(struct pending_fact) pending;
	uint64_t *visits; // for each block
	uint64_t clock;
	vec_u32 sites, parts;
};

void proved_code_init(struct proved_code *code, const struct index *index);
void proved_code_free(struct proved_code *code);

// These wait for proved_code_conclude(), which takes the last one first.
void proved_code_add_entry(struct proved_code *code, uint32_t body);
void proved_code_add_exit(struct proved_code *code, uint32_t body);
void proved_code_conclude(struct proved_code *code);

// One of `sites` ran. They are calls of one host. Draws every conclusion.
void proved_code_add_sites(struct proved_code *code, const vec_u32 *sites, struct premise premise);

// Whether one of `sites` is proved already.
bool proved_code_has_any(const struct proved_code *code, const vec_u32 *sites);
