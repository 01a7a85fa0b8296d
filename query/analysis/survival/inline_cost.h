// An inliner takes a large function only where constant arguments rule most of it out. It knows
// nothing of memory, so all that lies behind a test of memory counts against the function.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/outline/steps.h"

// The tests of memory behind which lies more than an inliner would take, so that no inlined call
// can have come to them. Each bit is a block of the body, counted from its first. There are none if
// the function is known to have been inlined.
struct bitmap tests_too_costly(struct step_cache *steps, uint32_t body);
