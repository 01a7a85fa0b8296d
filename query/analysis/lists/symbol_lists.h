// Lists of symbols that tell a compiler what to instrument, and a linker what to put first.
#pragma once

#include "query/analysis/lists/function_list.h"

// Appends every symbol, sorted and once, of the list's functions but the `skipped` most called.
// Clone suffixes are dropped: a compiler decides on sleds before it makes clones.
void symbols_to_instrument(const struct function_list *list, uint64_t skipped, struct arena *arena,
                           vec_string *symbols);

// Appends the symbol of each body of the list's functions that a run saw, in order of first
// execution. With several runs a body takes its earliest rank in any; those that only runs
// without an order saw come last, and `*unranked` counts them. The indexes own the symbols.
MUST_USE struct error *symbols_in_first_order(const struct function_list *list, vec_string *symbols,
                                              size_t *unranked);
