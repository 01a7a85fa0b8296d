// Keeps globs on paths to the project: `src/*` must not match all of a checkout in ~/src.
#pragma once

#include "query/analysis/selection/filter.h"
#include "query/analysis/selection/selection.h"

// Sets the filter's `top` and `outer_globs`. A further selection may move the top up.
void filter_find_top(struct filter *filter, const struct selection *selection);
