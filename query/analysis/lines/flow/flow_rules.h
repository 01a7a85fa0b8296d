// Works out which statements of a function ran, and which may have, from the ways between them.
#pragma once

#include "query/analysis/lines/flow/row_evidence.h"

// Call once, after the last spot. Sets ROW_RAN on each row that is proved to have run.
void flow_conclude(struct source_flow *flow);

// After flow_conclude(): false only if the row is proved not to have run.
bool row_may_have_run(const struct source_flow *flow, uint32_t row);

// Likewise after flow_conclude().
enum passage row_passage(const struct source_flow *flow, uint32_t row);
