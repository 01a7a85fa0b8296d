// Reads xray_instr_map: sled versions 0 to 2, of either word size and byte order.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/elf/elf_file.h"

// Fills `sleds` and `xray_functions` but for their bodies, and appends each id's function address.
MUST_USE struct error *sled_map_read(const struct elf_file *file, struct index_tables *tables,
                                     vec_u64 *function_addresses);
