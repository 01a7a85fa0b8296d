// Leaves in a profile only the project's own code, and gives its frames the time of the rest.
#pragma once

#include "query/analysis/profile/profile.h"

// The row of stacks that have no frame of the project's.
#define OTHER_CODE "[other code]"

// Folds each frame of the toolchain, of a dependency, or of a binary that is not selected into its
// nearest caller that is none of these. Own code that was inlined in such a frame takes its place,
// unless the profile is `restored` and has it already.
void profile_keep_own(struct profile *profile, bool restored);
