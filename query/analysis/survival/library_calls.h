// What compilers know of the libraries' functions, by symbol.
#pragma once

#include "db/base/compiler.h"

// Whether a compiler may delete a call of it, or replace it with plain instructions.
bool library_call_may_fold(const char *symbol);

// Whether no compiler folds it, although its calls go through pointers.
bool library_call_leaves_trace(const char *symbol);

// Whether it is one of those that may fold, but is never moved while it stays.
bool library_call_writes(const char *symbol);
