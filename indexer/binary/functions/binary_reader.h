// Turns an ELF file, and its debug info if any, into the records of db/records/binary.h, then
// has indexer/binary/code add those of db/records/code.h.
#pragma once

#include "db/tables/index.h"
#include "indexer/binary/elf/binary_sources.h"

// Fills `tables`, and all of `entry` but its SHA-256, paths, tags and time. Damaged DWARF is not
// an error: it lowers the debug level and adds a note. Errors do not name the path.
MUST_USE struct error *binary_read(const struct binary_sources *sources, struct binary_entry *entry,
                                   struct index_tables *tables);
