// An optimiser that knows the outcome of a test on some path gives that path a way round it. If the
// test is all that a copy does there, the copy stays silent, though control went past it.
#pragma once

#include "query/analysis/vanished/hosts/silence.h"

// Takes STEP_WITNESS from such copies. `states` are those of judge_steps(), which returned
// `seems_unentered`.
void withdraw_bypassed(struct silence *silence, struct instance instance, struct steps steps,
                       step_state *states, bool seems_unentered);
