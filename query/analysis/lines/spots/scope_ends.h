// Even without optimisation, code that ends a scope can have the place of the scope's last
// statement: its destructors, or its jump back. In `for (...) if (test) work();` such code runs
// though `work()` does not.
#pragma once

#include "query/analysis/lines/spots/host_walk.h"

// Takes its spot from each piece of an unoptimised host that is such code of a silent statement.
void scope_ends_disown(struct host_walk *walk);
