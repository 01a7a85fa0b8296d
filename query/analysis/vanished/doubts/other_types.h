// An instance of a template that vanished whole has no record. The instances that have one show
// what the calls resolve to for their own types, and no more.
#pragma once

#include "query/analysis/vanished/doubts/doubts.h"

// Whether the step of that definition could name an overload or an instance that vanishes.
bool step_may_vanish_for_other_types(struct doubts *doubts, uint32_t definition,
                                     const struct step *step);

// A template whose rows are all `never-ran` looks dead, so they share the doubt of such an
// instance. Call it when all other doubts are known.
void templates_share_doubt(struct doubts *doubts, const struct observed *observed);

// Whether an instance could vanish, though those that have a record cannot.
bool template_may_vanish_for_other_types(struct doubts *doubts, uint32_t definition);
