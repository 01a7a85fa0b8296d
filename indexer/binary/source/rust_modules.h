// Debug info names only the files that left code. The others of a crate are found as rustc does.
#pragma once

#include "indexer/binary/source/source_scan.h"

// Adds an include for each `mod name;` and `include!("name")`.
void rust_modules_find(const struct tokens *tokens, struct source_scan *scan);
