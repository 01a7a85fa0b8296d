// Finds the stored binaries whose debug info has arrived after them.
#pragma once

#include "indexer/batch/batch.h"

// Fills `batch->revisited` with started jobs. Warns of a binary that would gain, but is no longer
// at any of its paths: debug info cannot be read without the code.
MUST_USE struct error *revisit_find(const struct debug_places *places, struct batch *batch);

// Likewise for the binaries whose index is stale.
MUST_USE struct error *revisit_find_stale(const struct debug_places *places, struct batch *batch);
