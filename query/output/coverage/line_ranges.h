// Runs of lines that did not run, as people read them.
#pragma once

#include "db/base/text.h"
#include "query/analysis/lines/line_list.h"

// Appends "12" or "12-15" for the lines from `*next` on that have its status and follow each other
// among the lines of `whole`, and moves `*next` past them. `file` has some of the lines of `whole`.
void line_range_take(struct text *out, const struct listed_file *file,
                     const struct listed_file *whole, const struct listed_line **next);
