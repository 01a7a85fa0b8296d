// Finds the headers that #include directives name. Debug info leaves out one that holds only
// macros, or functions that were inlined to nothing, and does not record the compiler's search
// path.
#pragma once

#include "db/tables/index.h"

// The tail of `path` from the build root, or all of it.
const char *source_relative_path(const struct index_tables *tables, const char *path);

// Gives each row of `includes` its source, adding rows to `sources` for headers that are new.
void includes_resolve(const vec_string *build_directories, struct index_tables *tables);
