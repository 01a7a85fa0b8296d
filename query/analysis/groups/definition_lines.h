// The lines of source that go with each function of a group.
#pragma once

#include "query/analysis/lists/function_list.h"

// Zeroed if there are none to delete: other code needs them too, or the compiler wrote the
// function.
struct line_span {
	uint32_t first, last;
};

struct source_graph;

// One for each row of the list. `group_of` has a group for each vertex, or NONE.
struct line_span *definition_lines_find(const struct source_graph *source,
                                        const uint32_t *group_of);
