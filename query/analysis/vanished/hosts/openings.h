// The opening of a function is the statements that every call of it runs. They end at its first
// branch.
#pragma once

#include "query/analysis/survival/survival.h"

// Whether the copy has a store or a branch there. Neither is moved under a later test, as a
// computation may be, so if the copy is silent there was no call.
bool holds_first_statement(struct survival *survival, uint32_t copy);
