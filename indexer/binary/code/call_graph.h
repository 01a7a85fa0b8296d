// Decodes every function of an x86-64 or AArch64 binary, on all cores, into the tables
// `body_code`, `calls`, `callers`, `blocks` and `stores`. The result does not depend on the cores.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/elf/elf_file.h"

// `body_code` has a zeroed row for each body.
void call_graph_read(const struct elf_file *file, struct index_tables *tables);
