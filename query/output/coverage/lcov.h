// An lcov tracefile.
#pragma once

#include "query/analysis/coverage/hits.h"
#include "query/output/text/output.h"

// lcov 2 warns when a function has no end line. lcov 1 takes one for the name of another function.
void lcov_write(struct output *output, const struct hits *hits, bool with_end_lines);
