// Build roots that differ are checkouts of one project, or the directories of different programs.
// Those can each have a main.c, and it is then not the same file.
#pragma once

#include "db/base/map.h"
#include "db/tables/index.h"

struct named_index {
	const struct index *index;
	const char *name; // of its binary
	int64_t command;  // when the last command that ran it was recorded, or 0
	unsigned release; // its side of a comparison
};

// Maps the hash of each build root to a number for its project.
void projects_find(const struct named_index *binaries, size_t count, struct map *projects);

// Of a file name without versions, as in libz.so.1.2.13, and without the hash that Cargo gives a
// test program.
uint64_t hash_of_stem(const char *name);
