// Whether samples show that an inlined copy was entered. They say nothing of the code that they
// missed, so all depends on where they fell.
#pragma once

#include "query/analysis/status/views.h"

// False if each sample in the copy is on code that was hoisted above a test that guards it.
// `is_in_doubt` is as in hits_prove_copy().
bool samples_prove_copy(const struct index *index, const struct view *view, uint32_t copy,
                        bool is_in_doubt);
