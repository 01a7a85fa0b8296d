// The extents of functions according to .eh_frame, which stripping leaves in place.
#pragma once

#include "indexer/binary/elf/address_range.h"
#include "indexer/binary/elf/elf_file.h"

// Appends them, sorted. A table that is missing or in an unusual encoding gives none.
void unwind_table_read(const struct elf_file *file, address_range_list *functions);
