// Stores the cross-references that were found, without the data that leads to no function.
#pragma once

#include "indexer/binary/xrefs/data_map.h"

typedef VEC(struct xref) xref_list;

// In `found`, every piece of `data` is a node.
void xref_tables_fill(const struct code_map *map, const struct data_map *data,
                      const xref_list *found, struct index_tables *tables);
