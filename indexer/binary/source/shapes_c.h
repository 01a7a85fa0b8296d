// What the tokens of a statement of C or C++ say about it, with no macro expanded and no type
// known.
#pragma once

#include "indexer/binary/source/lexer/tokens.h"

// The brace of the class that is defined from `at` on, or 0.
uint32_t c_find_class_body(const struct token *list, uint32_t at, uint32_t end);

bool c_block_holds_statements(const struct token *list, uint32_t brace);
bool c_block_holds_directive(const struct token *list, uint32_t brace);

// As in `char name[length + 1];`, among the block's own statements.
bool c_block_declares_variable_array(const struct token *list, uint32_t brace);

// As in `for (auto name : names)` or `if (Lock lock = take())`. A built-in type needs no
// destructor.
bool c_head_may_declare_object(const struct tokens *tokens, uint32_t keyword);

bool c_head_is_endless(const struct tokens *tokens, uint32_t keyword);

// Such as `list_for_each(item, list) {`, or one that needs no semicolon: what follows may run any
// number of times.
bool c_is_control_macro(const struct token *list, uint32_t at);

bool c_is_label(const struct token *list, uint32_t at);

// As in `LOG(level) << value`, where the macro may hide a test that skips the rest. Returns its
// `<<`, or 0.
uint32_t c_find_stream_macro_end(const struct token *list, uint32_t at);

// llvm-cov counts the message of such an assertion with its test.
bool c_is_of_googletest(const struct tokens *tokens, const struct token *name);
