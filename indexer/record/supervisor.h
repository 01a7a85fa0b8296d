// Runs the command to its end: answers its processes' requests for plans, passes signals on to it,
// and learns whether it left processes behind.
#pragma once

#include "indexer/record/launch.h"

// Sets the session's `wait_status` and `outlived`. `*status` is as for launch_start().
MUST_USE struct error *supervise(struct session *session, const struct launch *launch, int *status);
