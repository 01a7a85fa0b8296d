// Narrows lists to what a diff changed. The binary is taken to be built from the diff's new side.
#pragma once

#include "query/analysis/lines/line_list.h"
#include "query/analysis/lines/patch.h"

// The directory that the file's path starts from, or NULL: the top of git's checkout, or else the
// nearest that has it, from the working directory upwards.
ALLOCATES char *find_checkout(const struct patched_file *file);

// Whether the file in the checkout is known to have another text than the one that was compiled.
bool patched_file_differs(const struct patched_file *file, const struct source_facts *source);

// Fills `patched` with the row of `patch.files` for each file of `list`, or NONE. The diff's paths
// start from the working directory or one above it; those of a binary that was built elsewhere are
// matched by their ends.
void patch_match_files(const struct patch *patch, const struct line_list *list, vec_u32 *patched);

// The lines of `all` that the diff adds or changes. It borrows from `all`.
void changed_lines(const struct line_list *all, const struct patch *patch,
                   struct line_list *changed);

// Drops the functions that have none of the `changed` lines.
void keep_changed_functions(struct function_list *functions, const struct line_list *changed);
