// Pairs the bodies of two builds of one program where names cannot: by their code, by their place
// among the calls of bodies that are paired, and by their neighbours.
#pragma once

#include "query/analysis/diff/matching.h"

// For each body of `old`, its partner in `new` or NONE. Named functions must have their keys. Of
// folded bodies, only the first has a partner.
ALLOCATES uint32_t *body_pairs_find(const struct build *old, const struct build *new);
