// The functions that a call through a pointer may lead to, by who holds their addresses.
#pragma once

#include "db/base/map.h"
#include "db/tables/index.h"

// Adds, by host, a row of `xrefs` for each function whose address `host` takes itself, or finds in
// the data that it uses.
void pointer_targets_near(const struct index *index, uint32_t host, struct map *targets);

// The same for every function whose address anything holds.
void pointer_targets_all(const struct index *index, struct map *targets);
