// What the code of each statement shows: that it was hit, or how much its silence is worth.
#pragma once

#include "query/analysis/lines/flow/source_flow.h"

void flow_add_spot(struct source_flow *flow, uint32_t row, const struct spot *spot);

// After the last spot. Sets ROW_QUIET, ROW_SILENT and ROW_BARRIER.
void flow_weigh_evidence(struct source_flow *flow);

// What the row's own code shows.
enum hit row_hit(const struct source_flow *flow, uint32_t row);

// Whether each body and inlined copy of its function that ran has code for the row.
static inline bool is_everywhere(const struct row_evidence *evidence)
{
	return evidence->holders >= evidence->instances;
}

// A macro that an #if leaves empty has no test.
static inline bool hides_jump(const struct source_flow *flow, uint32_t row)
{
	return flow->is_optimised && row_is(flow, row, STATEMENT_MAY_JUMP) &&
	       evidence_of(flow, row)->has_test;
}
