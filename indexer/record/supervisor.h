// Runs the command to its end: serves its threads as they stop, passes signals on to it, and lets
// go of the processes that it leaves behind.
#pragma once

#include "indexer/record/modes/modes.h"

// Sets the session's `wait_status`.
MUST_USE struct error *supervise(struct session *session, const struct mode *mode,
                                 struct launch *launch);
