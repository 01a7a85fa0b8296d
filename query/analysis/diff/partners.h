// Which binaries of two releases are builds of one program.
#pragma once

#include "query/analysis/diff/matching.h"

// Sets the `path` of each build, and the `partner` of each that has one.
void partners_find(const struct selection selections[SIDE_COUNT], struct matching *matching);

// Whether `old` or its partner has taken the place of another binary, or given its own to one.
bool partners_were_shuffled(const struct matching *matching, const struct build *old);
