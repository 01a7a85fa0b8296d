// Works out which statements of a function ran, and which may have, from the spots that they hold.
#pragma once

#include "query/analysis/lines/flow/source_flow.h"

void flow_add_spot(struct source_flow *flow, uint32_t row, const struct spot *spot);

// Call once, after the last spot. Sets ROW_RAN on each row that is proved to have run.
void flow_conclude(struct source_flow *flow);

// After flow_conclude(): false only if the row is proved not to have run.
bool row_may_have_run(const struct source_flow *flow, uint32_t row);

// What the row's own code shows.
enum hit row_hit(const struct source_flow *flow, uint32_t row);
