// gcc can lose a copy with all that is inlined in it, and leave their calls in the caller under
// their own lines. Or it inlines an identical part of another function in the callee's place.
#pragma once

#include "query/analysis/vanished/hosts/silence.h"

// Whether such code ran for a step that the instance does not show. Adds to `silence->lost` the
// functions that lead to it.
bool lost_copy_ran(struct silence *silence, struct instance instance, const struct step *step);
