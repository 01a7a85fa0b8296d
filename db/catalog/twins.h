// Finds the twins in a list of binaries: see `binary_entry.code_digest`.
#pragma once

#include "db/catalog/store.h"

// For each row, the twin that has the best debug info, perhaps itself. So twins, and only they,
// have the same number. To be freed.
uint32_t *catalog_best_twins(const binary_list *catalog);
