// A prefix map can give two files one path, or one file two, where no build root tells them apart:
// a recursive make that maps each directory to "." calls every main.c "main.c".
#pragma once

#include "query/analysis/selection/file_likeness.h"

// A zeroed one takes every path at its word.
struct mapped_paths {
	struct map variants; // by file, where it is not the first that has its path
	struct map aliases;  // by file: a row of `spellings`
	VEC(struct compiled_file) spellings;
};

// It borrows `binaries`.
void mapped_paths_find(struct named_index *binaries, size_t count, struct mapped_paths *mapped);
void mapped_paths_free(struct mapped_paths *mapped);

// Moves `*index` and `*row` to the fullest spelling of the file. Returns a number that tells it
// from other files of that path.
uint32_t mapped_paths_resolve(const struct mapped_paths *mapped, const struct index **index,
                              uint32_t *row);
