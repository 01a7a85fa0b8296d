// Guesses what a mistyped word was meant to be.
#pragma once

#include "db/base/compiler.h"

// The insertions, deletions, replacements and swaps that lead from one word to the other, ignoring
// case; or SIZE_MAX if that is too many for a slip in typing `given`.
size_t spelling_distance(const char *given, const char *candidate);

// Set `given`, offer each candidate, and read `best`: NULL if none was close.
struct nearest {
	const char *given, *best;
	size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *candidate);
