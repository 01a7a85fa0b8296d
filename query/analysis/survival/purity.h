// A compiler believes a function that is declared pure, and deletes a call of it whatever its code
// does. Libraries often declare that with a macro, which is empty where assertions are on.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/outline/outline_map.h"

// The sources in the directory of such a macro, if the binary has assertions.
struct bitmap sources_without_purity(const struct index *index);

bool function_is_declared_pure(const struct outline_map *map, const struct bitmap *without_purity,
                               uint32_t function);
