// The markers by which source asks coverage tools to leave lines out: LCOV_EXCL_LINE,
// LCOV_EXCL_START and LCOV_EXCL_STOP, and the same with GCOVR_ or GCOV_.
#pragma once

#include "db/base/vec.h"
#include "db/records/table.h"

typedef VEC(struct span) exclusion_list;

// `text` ends in a NUL. A section holds the line of its START, and not that of its STOP, as lcov
// has it. One that is never stopped is not honoured, so that a slip cannot hide a whole file.
void exclusions_find(const char *text, exclusion_list *lines);
