// Fills the tables of db/records/operands.h.
#pragma once

#include "indexer/binary/xrefs/data_map.h"

void operands_read(const struct code_map *map, const struct data_map *data,
                   const address_use_list *uses, struct index_tables *tables);
