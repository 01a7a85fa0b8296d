// Lists the hops that control may have made through a host's code. shortcuts.h holds them against
// the source.
#pragma once

#include "query/analysis/lines/spots/host_walk.h"

// For a host that ran. Call after approach_link_blocks().
void hops_add(struct host_walk *walk);
