// Finds grounds to think that a function whose known code stayed silent ran all the same. When the
// optimiser inlines a function and leaves no instruction of it, debug info says nothing of that
// copy, and nothing can watch it. docs/accuracy.md has the rules and what each costs.
#pragma once

#include "db/base/text.h"
#include "query/analysis/status/sightings.h"

enum vanishing_ground {
	GROUND_NONE,
	GROUND_CALLER_WITHOUT_IT, // a known caller ran in a place that holds nothing of it
	GROUND_TRIVIAL_BODY,      // its body does next to nothing, and no call to that is left
	GROUND_TINY_COPIES,       // wherever it is inlined it is an instruction or two
	GROUND_TINY_WRAPPER,      // it is part of a tiny body that is only reached through pointers
};

struct vanishing {
	enum vanishing_ground ground;
	uint32_t witness; // a function: the caller or the wrapper; else NONE
};

// For the function in `row`, which is otherwise `never-ran`. Threads may share settled sightings.
struct vanishing vanishing_of(struct sightings *sightings, uint32_t row);

// Appends the ground as a plain sentence.
void vanishing_describe(const struct index *index, struct vanishing vanishing, struct text *out);

// "caller-without-it", "trivial-body", "tiny-copies" or "tiny-wrapper".
const char *vanishing_ground_name(enum vanishing_ground ground);
