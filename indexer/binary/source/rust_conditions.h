// What #[cfg] and macros can keep out of a Rust build. A binary does not say which features it has,
// so only the target is known: lines are watched on Linux for x86-64.
#pragma once

#include "indexer/binary/source/lexer/tokens.h"

// Ordered, so that `all` is the least of its terms and `any` the greatest.
enum truth { TRUTH_NO, TRUTH_OPEN, TRUTH_YES };

// Whether the attribute whose square bracket is `open` lets its item be compiled.
enum truth rust_attribute_allows(const struct tokens *tokens, uint32_t open);

// The last token of the item that starts at `at`. It may also be a statement, a field or a variant.
uint32_t rust_item_end(const struct token *list, uint32_t at);

// Whether it names a macro whose arguments are `static` items, each initialised by a function.
bool rust_macro_makes_statics(const struct tokens *tokens, const struct token *name);

// How many of the arguments of the macro are always evaluated, in their order; NONE for all.
uint32_t rust_macro_sure_arguments(const struct tokens *tokens, const struct token *name);

// Gives `conditions` to the tokens that may be no code at all, as if they were under an #if: those
// of an item for another target, and those in a macro that is not known.
void rust_conditions_mark(struct tokens *tokens);
