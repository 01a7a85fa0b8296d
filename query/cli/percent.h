// Options whose value is a percentage.
#pragma once

#include "query/cli/arguments.h"

// Reads "80", "79.5" or "80%", from 0 to `highest`. Leaves `*percent` alone if it was not given.
MUST_USE struct error *option_percent(const struct arguments *arguments, const char *name,
                                      unsigned highest, double *percent);
