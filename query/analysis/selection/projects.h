// Build roots that differ are checkouts of one project, or the directories of different programs.
// Those can each have a main.c, and it is then not the same file.
#pragma once

#include "query/analysis/selection/file_likeness.h"

// Maps the hash of each build root to a number for its project.
void projects_find(struct named_index *binaries, size_t count, struct map *projects);
