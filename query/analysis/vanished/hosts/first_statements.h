// What a silent copy holds of the statements that every call of its function runs.
#pragma once

#include "query/analysis/survival/survival.h"

// Whether it has a store or a branch there. Neither is moved under a later test, as a computation
// may be, so there was no call.
bool holds_first_statement(struct survival *survival, uint32_t copy);
