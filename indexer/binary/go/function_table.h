// Go's runtime keeps a table of its functions, with their lines and inlined calls, for stack
// traces. It outlasts stripping, so it stands in for the DWARF that `go test` and `-ldflags=-w`
// leave out.
#pragma once

#include "indexer/binary/dwarf/unit_scan.h"
#include "indexer/binary/elf/elf_file.h"

// Fills a zeroed `scan` as if the Go code were one unit. False, with `scan` untouched, if the file
// has no such table, or one from before Go 1.18. Strings are borrowed from the file.
bool go_function_table_read(const struct elf_file *file, const struct layout *layout,
                            struct source_paths *paths, struct unit_scan *scan);
