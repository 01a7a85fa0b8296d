// Folded stacks: a line of "root;caller;leaf weight" for each path, heaviest first.
#pragma once

#include "query/analysis/profile/profile_paths.h"
#include "query/output/text/output.h"

// The format has no escapes, so a semicolon in a name becomes a colon, as in other tools, and a
// control character becomes \xNN.
void folded_write(struct output *output, const struct profile *profile, const call_paths *paths);
