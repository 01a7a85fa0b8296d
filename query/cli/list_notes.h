// What to say beside any answer that rests on statuses. All of it goes to standard error.
#pragma once

#include "query/analysis/lists/function_list.h"

// That a binary has no runs, or too little debug info; and the caveats that bear on statuses.
void note_evidence(const struct selection *selection);

// How many rows were hidden as toolchain code, or ignored; and which filters match nothing.
void note_left_out(const struct function_list *list);

// How many functions are neither `ran` nor `never-ran`, and how to list and settle them.
void note_undecided(const struct function_list *list);
