// Which instances of a template a step can call, by what the caller's own instance shows.
#pragma once

#include "query/analysis/outline/overloads.h"

// Whose steps are being followed.
struct caller {
	uint32_t definition;
	uint32_t function; // or NONE, for an instance of which there is no record
	uint32_t types;    // a function that has the types of all its parameters, or NONE
};

struct narrowing {
	struct overloads *overloads;
	uint32_t caller; // a function, or NONE
	uint32_t name;
	uint32_t types;           // a function whose parameters the step passes on, or NONE
	bool stays_in_class;      // that of the caller
	struct map other_classes; // those that a caller without a record cannot be a member of
};

struct narrowing narrowing_of(struct overloads *overloads, struct caller caller,
                              const struct step *step);
void narrowing_free(struct narrowing *narrowing);

// False if it allows everything.
static inline bool narrowing_narrows(const struct narrowing *narrowing)
{
	return narrowing->stays_in_class || narrowing->types != NONE ||
	       narrowing->other_classes.count;
}

bool narrowing_allows(const struct narrowing *narrowing, uint32_t function);

// Whether the step could call an instance of the definition that has no record.
bool narrowing_allows_unrecorded(const struct narrowing *narrowing, uint32_t definition);
