// Casts doubt on what is called though no code of the program names it.
#pragma once

#include "query/analysis/vanished/doubts.h"

// Call once some optimised code may have run.
void doubts_add_unnamed(struct doubts *doubts);
