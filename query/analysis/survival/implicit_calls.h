// Operators and constructors are called without a name, so only their code shows them.
#pragma once

#include "query/analysis/survival/survival.h"

// Whether the child stands for a call in its statement. The others clean up, or are the compiler's
// own checks, and may be made on some paths only.
bool child_is_spelled_out(struct survival *survival, const struct child *child);
