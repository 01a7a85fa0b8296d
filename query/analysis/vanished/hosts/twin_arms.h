// Where both arms of a test come to the same code, gcc keeps one arm and drops the test.
#pragma once

#include "query/analysis/vanished/evidence/merges.h"

// The child of another arm that may have run in the place of what the step names, or NULL.
const struct child *twin_in_other_arm(struct merges *merges, struct instance instance,
                                      struct steps steps, uint32_t at);

// Whether another arm makes the same call as the step, and has no code for it.
bool call_has_lost_rival(struct survival *survival, struct instance instance, struct steps steps,
                         uint32_t at);

// Whether they call the same names in the same order. Where that is none, both or neither write.
bool definitions_make_same_calls(struct step_cache *cache, uint32_t one, uint32_t other);
