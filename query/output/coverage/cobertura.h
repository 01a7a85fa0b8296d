// Cobertura XML: a package for each directory, a class for each file, a method for each function.
#pragma once

#include "query/analysis/coverage/hits.h"
#include "query/output/text/output.h"

void cobertura_write(struct output *output, const struct hits *hits);
