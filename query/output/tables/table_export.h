// The store as flat tables for an analytics engine. docs/reference/stores.md describes them.
#pragma once

#include "query/analysis/selection/selection.h"

// Writes one file for each table into `directory`, which is made if need be. Without a
// `selection` it covers the whole store. `format` is "jsonl" or "csv".
MUST_USE struct error *table_export(struct store *store, const struct selection *selection,
                                    const char *directory, const char *format);
