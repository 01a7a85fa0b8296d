// Adds to the spots what the runs showed of the addresses at which gcc says that statements begin.
#pragma once

#include "query/analysis/lines/spots/host_walk.h"

// Call after code_hits_add().
void marker_hits_add(struct host_walk *walk);
