// A function that nothing uses may have no code in any binary. Its statements never ran, and a
// change to them must not pass for a change to no code.
#pragma once

#include "query/analysis/lines/spots/spots.h"

// The line of the last statement of the function that the spot names, if it is an outermost one.
// Else the spot's own.
uint32_t last_line_in_source(const struct spots *spots, const struct spot *head);

// Gives a silent spot to each statement of such a function. Call it after the last spots_add().
void spots_add_discarded(struct spots *spots);
