// Reads what stands at each sled: its bytes, its instructions, and whether it is as the compiler
// left it.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/decode/decoder.h"

// Fills `sled_code`. It finds the jumps behind tail sleds in `calls`, so that comes first.
void sled_sites_read(const struct elf_file *file, struct decoder *decoder,
                     struct index_tables *tables);
