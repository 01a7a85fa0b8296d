// Finds the items of a Rust file that are tests, or are compiled only for tests.
#pragma once

#include "indexer/binary/source/outline/outline.h"

// Sets DEFINITION_TEST on each definition in such an item.
void test_code_mark(const struct tokens *tokens, struct outline *outline);
