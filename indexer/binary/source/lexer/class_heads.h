// Tells the definition of a class from that of an object, in C and C++.
#pragma once

#include "indexer/binary/source/lexer/tokens.h"

// As in `struct Type object{1};`, where `key` is `struct`, `enum` or the like. A class may have two
// names there too, if one is a macro.
bool braces_hold_object(const struct token *list, uint32_t key, uint32_t brace);
