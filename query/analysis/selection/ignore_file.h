// The ignore file: a glob a line, for code that is meant never to run. docs/reference/reports.md
// has the syntax, and filter.h the function that reads one from a path.
#pragma once

#include "query/analysis/selection/filter.h"

// Adds the globs of an ignore file's content to `filter`. Errors name the line, not the file.
MUST_USE struct error *ignore_file_parse(struct filter *filter, const void *bytes, size_t size);
