// A statement with an inlined call has that call's tests among its own. The optimiser can then give
// each of their outcomes its own way through the test that follows, or round it.
#pragma once

#include "query/analysis/outline/instances.h"

// Whether a call on these lines of an instance may have been inlined, and have brought a test.
bool lines_inline_tests(const struct outline_map *map, struct children children, struct steps steps,
                        uint32_t first, uint32_t last);
