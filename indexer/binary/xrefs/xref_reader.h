// Turns the addresses in code and data into the tables of db/records/xrefs.h. No reference may be
// missed: where one cannot be ruled out, it is stored with a doubt.
#pragma once

#include "indexer/binary/xrefs/data_map.h"

// `uses` are those of all the code.
void xrefs_read(const struct code_map *map, const struct data_map *data,
                const address_use_list *uses, struct index_tables *tables);

// They count as not computed until xrefs_read() has found that it can list them all.
static inline void xrefs_set_omitted(struct index_tables *tables, bool omitted)
{
	tables->omitted[INDEX_DATA_OBJECTS] = omitted;
	tables->omitted[INDEX_XREFS] = omitted;
	tables->omitted[INDEX_EXPORTS] = omitted;
}
