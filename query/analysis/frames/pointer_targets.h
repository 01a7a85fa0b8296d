// The functions that a call through a pointer may lead to, by who holds their addresses.
#pragma once

#include "db/base/map.h"
#include "db/tables/index.h"

// Adds, by host, a row of `xrefs` for each function whose address `host` takes itself, or finds in
// the data that it uses.
void pointer_targets_near(const struct index *index, uint32_t host, struct map *targets);

// The same for every function whose address anything holds.
void pointer_targets_all(const struct index *index, struct map *targets);

// Guesses at the pointers that are called in hidden frames. Only `index` need be set.
struct pointer_guesses {
	const struct index *index;
	struct map all;       // as pointer_targets_all() gives it
	struct map near_rows; // of `near`, by host
	VEC(struct map) near;
};

// A row of `xrefs` if `host` finds the address of `target`, or if `call` is in the source file of
// the target or of the function that takes its address. Else NONE.
uint32_t pointer_guess(struct pointer_guesses *guesses, uint32_t call, uint32_t host,
                       uint32_t target);
void pointer_guesses_free(struct pointer_guesses *guesses);
