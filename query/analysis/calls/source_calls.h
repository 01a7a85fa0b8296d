// Finds calls that only the source shows, because the optimiser left no instruction of them.
#pragma once

#include "query/analysis/calls/namesakes.h"
#include "query/analysis/outline/instances.h"

struct source_calls {
	struct outline_map map;
	struct step_cache steps;
	struct instances instances;
	struct source_types types;
};

// It points into itself, so it must stay where it is.
void source_calls_init(struct source_calls *calls, const struct index *index);
void source_calls_free(struct source_calls *calls); // a zeroed one is fine

// Whether the source defines a function of that readable name.
bool source_calls_know(struct source_calls *calls, const char *name);

struct source_call {
	enum likelihood likelihood;
	const char *path;
	uint32_t line;
};

// The likeliest such call. The code has no direct call between the two.
struct source_call source_calls_find(struct source_calls *calls, struct call_end caller,
                                     struct call_end callee);

// Whether a call from the function `caller` into `host`, whose code several functions share, means
// `callee`.
enum likelihood source_calls_choose(struct source_calls *calls, uint32_t caller, uint32_t callee,
                                    uint32_t host);

// False if the source of the function `caller` shows that it does not call that virtual member.
bool source_calls_allow_virtual(struct source_calls *calls, uint32_t caller, uint32_t member);
