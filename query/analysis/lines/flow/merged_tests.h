// Tests that the optimiser made one with another, or with a value. What is left of them can be
// silent though they were made.
#pragma once

#include "query/analysis/lines/flow/source_flow.h"

// Takes ROW_SILENT from each that may have been merged with a test that ran.
void flow_doubt_merged_tests(struct source_flow *flow);

// A test that has no branch, and guards a `return` that has no code, chooses between that value and
// a later one. The later statements need no code of their own on that path.
bool test_selects_result(const struct source_flow *flow, uint32_t row);
