// Finds calls that only the source shows, because the optimiser left no instruction of them. It
// goes by names, so among overloads and the instances of a template it can pick the wrong one.
#pragma once

#include "query/analysis/vanished/instances.h"

struct source_calls {
	struct outline_map map;
	struct step_cache steps;
	struct instances instances;
};

// It points into itself, so it must stay where it is.
void source_calls_init(struct source_calls *calls, const struct index *index);
void source_calls_free(struct source_calls *calls); // a zeroed one is fine

// A function of the index; or with NONE, one of which the binary has no record at all.
struct call_end {
	uint32_t function;
	const char *name; // readable
};

// Whether the source defines it.
bool source_calls_know(const struct source_calls *calls, struct call_end end);

// The line of such a call, or 0. `*path` becomes its file.
uint32_t source_calls_find(struct source_calls *calls, struct call_end caller,
                           struct call_end callee, const char **path);
