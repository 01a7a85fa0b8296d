// Casts doubt on what is called though no code of the program names it.
#pragma once

#include "query/analysis/vanished/doubts/doubts.h"

// Call once some optimised code may have run.
void doubts_add_unnamed(struct doubts *doubts);

// The same for the functions that a macro or the compiler wrote.
void doubts_add_generated(struct doubts *doubts);
