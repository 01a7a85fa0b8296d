// Rust's tests stand in the files of the code that they test, and most builds leave them out.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/outline/outline_map.h"

// The sources whose DEFINITION_TEST rows may have been compiled.
struct bitmap sources_built_with_tests(const struct outline_map *map);
