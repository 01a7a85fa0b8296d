// The trail of a search for debug info: which files it wanted, and what stood in the places where
// they might be. It is kept as a memo, so that a binary whose debug info is missing need not be
// opened again until something appears in one of those places.
#pragma once

#include "db/base/text.h"
#include "indexer/files/debug/debug_places.h"

// A zeroed one is empty.
struct debug_trail {
	struct text bytes;
};

// The arguments are those of debug_places_list(), and `found` is its result.
void debug_trail_add(struct debug_trail *trail, const char *linking_path, const struct build_id *id,
                     const char *name, const struct debug_candidates *found);

// It borrows `trail`.
struct memo debug_trail_memo(const struct debug_trail *trail, struct arena *arena, const char *path,
                             const struct sha256 *sha256);

enum trail_state {
	TRAIL_UNKNOWN, // this content was never searched for from this path
	TRAIL_SAME,    // a search would find nothing new
	TRAIL_CHANGED,
};

MUST_USE struct error *debug_trail_check(const struct debug_places *places, const char *path,
                                         const struct sha256 *sha256, enum trail_state *state);

void debug_trail_free(struct debug_trail *trail);
