// Whether what ran shows that an inlined copy was entered. An instruction alone does not: the
// optimiser may have hoisted it above the test that guards the call, or merged it with another's.
#pragma once

#include "query/analysis/status/views.h"

// For a copy of which some code ran in `view`. `is_in_doubt`: the same is not proved of the copy
// that holds it.
bool hits_prove_copy(const struct index *index, const struct view *view, uint32_t copy,
                     bool is_in_doubt);

// For one that has no code: gcc still marks where it began.
bool empty_copy_has_hit(const struct index *index, const struct view *view, uint32_t copy);
bool entry_proves_copy(const struct index *index, uint32_t copy); // given such a hit
