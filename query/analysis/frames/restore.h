// Puts back the frames that a run could not show between a caller and its callee, where the index
// leaves one possibility. docs/reference/frames.md has the rules.
#pragma once

#include "query/analysis/profile/profile.h"

// Replaces the profile's nodes. Each added one has its `kind`, and a node has `gap` when frames
// that cannot be named are missing above it. The self times and samples keep their sum.
void profile_restore(struct profile *profile);
