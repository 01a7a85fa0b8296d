// Finds the definition that a line of source is in, while an index is built.
#pragma once

#include "db/tables/index.h"

// Set `tables` and leave the rest zeroed.
struct definition_finder {
	const struct index_tables *tables;
	VEC(struct placed_definition) sorted;
};

// The innermost definition of `kind`, or with NONE of any kind, that holds the line. NULL if there
// is none, or the file was not read.
const struct definition *definition_finder_at(struct definition_finder *finder, uint32_t file,
                                              uint32_t line, uint32_t kind);

void definition_finder_free(struct definition_finder *finder);
