// The operands that `&&`, `||` and `?:` may skip, in C and C++.
#pragma once

#include "indexer/binary/source/lexer/tokens.h"

// The token after the operand that the sign at `at` may skip, which is the next if there is none.
uint32_t skipped_operand_end(const struct token *list, uint32_t at, uint32_t end);
