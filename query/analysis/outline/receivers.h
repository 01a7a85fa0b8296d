// The class in which a call looks its name up, where the source leaves no doubt of it.
#pragma once

#include "query/analysis/outline/source_types.h"
#include "query/analysis/outline/steps.h"

// As the scope of a step: it calls a method of the language's own types.
#define SCOPE_LIBRARY (NONE - 1)

struct receivers {
	const struct outline_map *map;
	struct source_types types; // zeroed until they are needed
	struct map known;          // scopes, by definition, line and name
};

void receivers_free(struct receivers *receivers);

// For a call in that definition: the class whose own member it must be, SCOPE_LIBRARY, or 0.
uint32_t receiver_of_step(struct receivers *receivers, uint32_t definition,
                          const struct step *step);

bool class_has_member(const struct outline_map *map, uint32_t scope, uint32_t name);
bool member_may_be_overridden(const struct outline_map *map, uint32_t scope, uint32_t name);

// `int a::f() {}` gives `f` the scope `a`, whatever that is.
bool scope_may_be_namespace(const struct outline_map *map, uint32_t scope);

// Whether a class of that name may find it in a base, or in Rust behind `Deref`, though one has
// such a member.
bool member_may_be_elsewhere(const struct outline_map *map, uint32_t scope, uint32_t name);
