// Corrects the evidence for the code that compilers misplace even without optimisation.
#pragma once

#include "query/analysis/lines/flow/source_flow.h"

// Call after the last spot, before anything is concluded.
void flow_correct_stray_code(struct source_flow *flow);
