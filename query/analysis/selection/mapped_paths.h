// A prefix map can give two files one path, or one file two, where no build root tells them apart:
// a recursive make that maps each directory to "." calls every main.c "main.c".
#pragma once

#include "db/base/arena.h"
#include "db/base/text.h"
#include "query/analysis/selection/file_likeness.h"

// One of the files that have a path.
struct path_variant {
	struct compiled_file file; // in the first binary that has it
	uint32_t earlier;          // another of that path, or NONE
	uint32_t number;
	const char *label; // NULL if there is no other
};

// A zeroed one takes every path at its word.
struct mapped_paths {
	VEC(struct path_variant) variants;
	struct map variant_rows; // by file
	struct map aliases;      // by file: a row of `spellings`
	VEC(struct compiled_file) spellings;
	struct arena arena;
};

// It borrows `binaries`.
void mapped_paths_find(struct named_index *binaries, size_t count, struct mapped_paths *mapped);
void mapped_paths_free(struct mapped_paths *mapped);

// Moves `*index` and `*row` to the fullest spelling of the file. Returns a number that tells it
// from other files of that path.
uint32_t mapped_paths_resolve(const struct mapped_paths *mapped, const struct index **index,
                              uint32_t *row);

// Reports of lines are keyed by path, so a file that shares its own gets the name of its binary
// before it: "[ls]/main.c". Returns `path`, or the content of `scratch`, which may have held it.
const char *mapped_paths_label(const struct mapped_paths *mapped, const struct index *index,
                               uint32_t row, const char *path, struct text *scratch);
