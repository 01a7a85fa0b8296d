// The file that `sledmap plan` makes: the plans of some binaries, and nothing of their names or
// their source. It lets a host watch stripped copies in full. docs/internals/recorder.md has the
// layout.
#pragma once

#include "db/base/text.h"
#include "db/io/input.h"
#include "indexer/record/plan/plan.h"

typedef VEC(struct plan) plan_list;

void plan_list_free(plan_list *plans);

// Appends the whole file, compressed.
void plan_file_encode(const plan_list *plans, struct text *out);

// Errors do not name the path.
MUST_USE struct error *plan_file_read(struct input *input, plan_list *plans);

// Finds the plan of a build among files and directories. In a directory, only the names that end
// in ".plan" count.
MUST_USE struct error *plan_files_search(const vec_string *paths, const struct build_id *id,
                                         uint64_t code_digest, struct plan *plan);
