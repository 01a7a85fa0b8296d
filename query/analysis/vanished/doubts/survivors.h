// rustc and gcc merge identical functions after they have inlined, and keep one with all its
// copies. In Rust, calls through a vtable, a pointer or an operator name nothing, so no line shows
// whom they meant.
#pragma once

#include "query/analysis/vanished/doubts/doubts.h"
#include "query/analysis/vanished/hosts/twins.h"

// Gives GROUND_MERGED to the functions that ran only in a body that may have stood in for another.
// Call it when all other doubts are known.
void survivors_doubt(struct doubts *doubts, const struct twins *twins);
