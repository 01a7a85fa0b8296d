// A header or a module of which nothing is used is not among the files of the debug info. Only the
// #include or the `mod` that names it shows that it was compiled.
#pragma once

#include "db/tables/index.h"
#include "query/analysis/selection/filter.h"

// From the least sure to the most.
enum inclusion { INCLUSION_NONE, INCLUSION_OPTIONAL, INCLUSION_SURE };

// For each source of the index, whether the files that the filter shows include it.
ALLOCATES uint8_t *sources_find_inclusion(const struct index *index, const struct filter *filter);

// The flags of a function in that file, for filter_hides().
uint32_t owner_of_file(const struct source_file *file);
