// The functions that reachable code may call in its source, with no instruction left to show it.
#pragma once

#include "query/analysis/reach/reach.h"

// The marks that the bodies of a subject would have if all its reachable code had run, and no
// other. The caller frees them.
ALLOCATES uint8_t *marks_if_reachable_ran(const struct reach_map *map, uint32_t subject);

// Judges each function by those marks. The caller frees the answer.
ALLOCATES struct vanishing *folded_calls_find(const struct index *index, const uint8_t *bodies);
