// Judges a profile's stacks as a whole. A frame-pointer walk cannot pass code that keeps no frame
// pointer: it ends there, strays, or leaps over callers, and the kernel marks none of that.
#pragma once

#include "indexer/perf/fold/sample_binding.h"

// What is known of one of the run's objects.
struct walked_object {
	const struct object_binding *binding;
	bool is_kernel;
};

// Adds the caveat `stacks-broken` if many are. The nodes must have their sites, and `objects` has
// an item for each of the run's. Stacks that it accounts for no longer count as cut.
void broken_stacks_diagnose(struct sample_stream *stream, const struct walked_object *objects);
