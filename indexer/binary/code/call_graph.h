// Decodes every function of an x86-64 or AArch64 binary, on all cores, into the tables
// `body_code`, `calls`, `callers`, `blocks` and `stores`, and those of cross-references. The result
// does not depend on the cores.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/elf/binary_sources.h"

// `body_code` has a zeroed row for each body.
void call_graph_read(const struct binary_sources *sources, struct index_tables *tables);
