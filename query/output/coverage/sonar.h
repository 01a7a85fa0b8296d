// SonarQube's generic coverage format, which knows lines and no functions.
#pragma once

#include "query/analysis/coverage/hits.h"
#include "query/output/text/output.h"

void sonar_write(struct output *output, const struct hits *hits);
