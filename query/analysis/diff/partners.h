// Which binaries of two releases are builds of one program.
#pragma once

#include "query/analysis/diff/matching.h"

// Sets the `partner` of each build that has one.
void partners_find(struct matching *matching);
