// Decodes a binary's code through Capstone into the records of db/records/code.h.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/elf/binary_sources.h"

// Needs the finished, unpacked tables `facts`, `bodies`, `sleds` and `xray_functions`, and adds
// to `strings` and `notes`. It gives every sled and body its row, whatever it can decode.
void code_read(const struct binary_sources *sources, struct index_tables *tables);

// Marks the tables that `diff` compares as not computed.
static inline void code_tables_omit_compared(struct index_tables *tables)
{
	tables->omitted[INDEX_CODE_DIGESTS] = true;
	tables->omitted[INDEX_DATA_SYMBOLS] = true;
	tables->omitted[INDEX_OPERANDS] = true;
}
