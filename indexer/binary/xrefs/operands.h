// Fills the tables of db/records/operands.h.
#pragma once

#include "indexer/binary/xrefs/data_map.h"
#include "indexer/binary/xrefs/thread_offsets.h"

void operands_read(const struct code_map *map, const struct data_map *data,
                   const address_use_list *uses, const thread_offset_list *offsets,
                   struct index_tables *tables);
