// Casts doubt on each `const fn` that rustc may have evaluated. No run shows that.
#pragma once

#include "query/analysis/vanished/doubts/doubts.h"

void constants_cast_doubt(struct doubts *doubts);
