// pprof's format: a gzipped perftools.profiles.Profile message.
#pragma once

#include "query/analysis/profile/profile_paths.h"
#include "query/analysis/selection/filter.h"
#include "query/output/text/output.h"

// Each path is a sample with two values: its count and its weight. `filter` maps source paths.
void pprof_write(struct output *output, const struct profile *profile, const call_paths *paths,
                 const struct filter *filter);
