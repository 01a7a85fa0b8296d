// Libraries open their namespaces through macros, and `LIB_NAMESPACE { ... }` looks like a function
// whose head a macro writes.
#pragma once

#include "indexer/binary/source/lexer/tokens.h"

// Turns each such macro into the keyword.
void namespace_macros_mark(struct tokens *tokens);
