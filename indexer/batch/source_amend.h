// Adds source to an index that is in the store already. It does not need the binary.
#pragma once

#include "db/catalog/store.h"

// Reads the files that the index lacks, from the chosen source places, and says how many it read
// and what is still missing.
MUST_USE struct error *source_amend(struct store *store, const struct sha256 *sha256);
