// A trace in the YAML form of `llvm-xray convert`.
#pragma once

#include "query/analysis/profile/timeline.h"
#include "query/output/text/output.h"

void xray_yaml_write(struct output *output, struct timeline *timeline);
