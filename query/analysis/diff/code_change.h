// Whether a function's code differs between two builds, addresses aside.
#pragma once

#include "query/analysis/diff/matching.h"

// The functions of one build that have one key.
struct build_functions {
	const struct build *build;
	vec_u32 functions;
};

// Each side has at least one body.
bool code_differs(const struct matching *matching, const struct build_functions sides[SIDE_COUNT]);
