// The selected runs of one binary, added up. Runs that watched the same code in the same way
// make one view, so that ten thousand runs cost little more to judge than one.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/selection/selection.h"

struct view {
	uint8_t evidence; // enum mark: how it saw what it saw
	enum watch watch;
	bool complete;           // one of its runs was
	bool handles_signals;    // in one of its runs, the program installed a handler
	uint64_t plan;           // a hash of the watched addresses
	struct bitmap bodies;    // those that ran; never a cold part, always all that are folded
	struct bitmap unvouched; // the bodies whose records each complete run may have lost
	// Bytes of code, from its base. `unwatched` is set only with WATCH_ADDRESSES.
	struct bitmap hits, unwatched;
};

typedef VEC(struct view) view_list;

// Adds each run's entry counts to `calls`, by body.
// `parts` is NULL, or the bodies that matter, in ascending order: the views are then true only of
// those, and no more is read of a probe run.
MUST_USE struct error *views_gather(const struct selection *selection,
                                    const struct subject *subject, const vec_u32 *parts,
                                    uint64_t *calls, view_list *views);
void views_free(view_list *views);
