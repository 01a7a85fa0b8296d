// Finds the runs, and so the tests, that ran a function, a line or a change. Each run is judged
// alone, by the rules of `functions` and `lines`.
#pragma once

#include "query/analysis/lines/patch.h"
#include "query/analysis/lists/function_list.h"

// Each fills `statuses` with an enum status for each run of the selection: the first that holds of
// anything sought. A run of other binaries has STATUS_NEVER_RAN.

// `operand` is FILE:LINE, or else a FUNCTION. Fails if it names no code.
MUST_USE struct error *runs_of_operand(const struct selection *selection,
                                       const struct filter *filter, const char *operand,
                                       vec_u8 *statuses);

// A change that has no code, such as a removal, counts as the line before it in its function. Any
// run of a binary may depend on a change to its source outside any function.
MUST_USE struct error *runs_of_patch(const struct selection *selection, const struct filter *filter,
                                     const struct patch *patch, vec_u8 *statuses);

MUST_USE struct error *runs_of_function(const struct selection *selection,
                                        const struct subject *subject, uint32_t function,
                                        vec_u8 *statuses);
