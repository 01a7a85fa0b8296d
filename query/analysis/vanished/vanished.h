// Finds the functions of which a call may have run and left no trace. When the optimiser inlines a
// call and folds it away, or deletes one that has no effect, no instruction is left to watch.
// docs/internals/proof.md has the rules, and why they hold.
#pragma once

#include "db/base/map.h"
#include "query/analysis/vanished/evidence/observed.h"
#include "query/analysis/vanished/evidence/vanishing.h"

// For each function of the index, whether it ran or not. The caller frees it. `unrecorded`, unless
// it is NULL, gets the lines that name what may have run and has no row.
ALLOCATES struct vanishing *vanished_find(const struct observed *observed, struct map *unrecorded);
