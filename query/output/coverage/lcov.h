// An lcov tracefile, as both lcov 1 and lcov 2 read it.
#pragma once

#include "query/analysis/lists/hits.h"
#include "query/output/text/output.h"

void lcov_write(struct output *output, const struct hits *hits);
