// A changed statement may have no code in any binary: a `break` that became part of a branch, or
// the body of a closure that nothing calls. It must not pass for a change to no code, so it is
// listed if it was not seen to run. One that may have run is not, as no test could settle that.
#pragma once

#include "query/analysis/lines/line_list.h"
#include "query/analysis/lines/spots/spots.h"

struct codeless_scope {
	const struct function_list *functions;
	const struct spots *spots;  // judged, with the `passages` of the file's graph
	const struct map *unlisted; // the functions that the filter left out, by file and line
	bool is_optimised;          // some binary

	uint32_t file;             // as in `spots`
	const struct index *index; // that its graph is from
	uint32_t source;
	bool is_optional; // it may not have been compiled at all
};

// Adds such lines among `changes` to the file of the list. Those that may have run, or may not have
// been compiled, go to `list.uncounted` instead.
void codeless_changes_add(const struct codeless_scope *scope, const line_spans *changes,
                          struct line_list *list);
