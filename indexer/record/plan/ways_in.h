#pragma once

#include "db/tables/index.h"
#include "indexer/record/plan/plan.h"

// Fills in the plan's `ways_in`, from the index that it was made of.
void ways_in_find(const struct index *index, const struct elf_file *file, struct plan *plan);
