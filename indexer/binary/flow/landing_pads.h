// Finds where the unwinder may enter code: the landing pads in the exception tables (LSDAs) that
// .eh_frame points to. No jump leads there, so only these tables tell of them.
#pragma once

#include "indexer/binary/elf/elf_file.h"

// Appends their addresses, in no order. False if the tables cannot all be read.
bool landing_pads_read(const struct elf_file *file, vec_u64 *pads);
