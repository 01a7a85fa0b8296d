// Where paths join, the optimiser may know on one of them how a test comes out, or what a statement
// computes. It threads that path past the statement, whose code is then silent though it ran.
#pragma once

#include "query/analysis/lines/flow/source_flow.h"

// Sets ROW_BYPASSED on the rows between the ends of each hop for which the source has no plain way.
// They stay silent, as the hop may have another cause that the other rules are to find.
void flow_doubt_shortcuts(struct source_flow *flow);
