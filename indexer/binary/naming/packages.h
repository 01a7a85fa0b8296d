// Tells a project's own files from its dependencies' and its tests', by where package managers and
// languages keep them.
#pragma once

#include "db/tables/index.h"

// In Cargo's registry, Go's module cache, a vendor folder or the like.
bool path_is_dependency(const char *path);

// Sets FILE_DEPENDENCY and FILE_TEST, and FILE_TOOLCHAIN for Go's library. What lies in `project`,
// the directory where the program was compiled, is judged by its path from there.
void packages_mark_files(const char *project, struct index_tables *tables);

// For a Rust program without debug info, which still lies where Cargo built it: puts a hash of the
// name of each dependency's crate in `crates`.
void packages_list_crates(const char *binary, struct map *crates);
