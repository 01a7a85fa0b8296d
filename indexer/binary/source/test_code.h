// Finds the items of a Rust file that are tests, or are compiled only for tests.
#pragma once

#include "indexer/binary/source/outline/outline.h"

// Sets DEFINITION_TEST on each definition in such an item.
void test_code_mark(const struct tokens *tokens, struct outline *outline);

// #[test], #[tokio::test(...)], #[bench], #[cfg(test)] and the like. `open` is its square bracket.
bool test_code_is_marked_by(const struct tokens *tokens, uint32_t open);
