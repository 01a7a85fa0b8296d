// Which functions a name can mean, where no code says which one it does.
#pragma once

#include "query/analysis/outline/receivers.h"

// What the symbol of a member of C++ shows beyond doubt.
struct membership {
	uint64_t class;   // a hash of the instance of its class, or 0
	bool is_template; // it has template arguments of its own
};

struct overloads {
	const struct outline_map *map;
	uint32_t standard_scope; // the name `std`
	struct receivers receivers;
	struct map known_types; // by function: its row of `signatures`
	VEC(struct signature {
		struct span parameters; // in `types`
		struct span deduced;
	}) signatures;
	vec_u32 types;            // hashes
	struct map templates;     // by definition: whether it is one
	struct map with_defaults; // likewise: whether a parameter has a default
	struct map known_steps;   // by what matters of a step: its row of `callee_spans`
	VEC(struct span) callee_spans;
	vec_u32 callees; // definitions
	// For each function, once it is needed.
	struct nested_name {
		const char *
		        text; // what follows "_ZN" and the qualifiers in a member's symbol; else ""
		uint32_t name, name_at; // the word that was last looked for, and where it is
		bool knows_membership;
		struct membership membership;
	} *nested_names;
};

void overloads_init(struct overloads *overloads, const struct outline_map *map);
void overloads_free(struct overloads *overloads);

// The definitions that the step, in `caller`, could be naming. They are in `callees`.
struct span overloads_named_by(struct overloads *overloads, const struct definition *caller,
                               const struct step *step);

// Whether the class of the object may decide what the step calls.
bool step_may_dispatch(const struct outline_map *map, const struct step *step);

// Whether the step, in `caller`, must call a member of the very class that `caller` is a member of.
// Then only those for which in_same_class() holds can be meant.
bool step_stays_in_class(struct overloads *overloads, uint32_t caller, const struct step *step);
// The same for a caller without a record.
bool step_calls_own_class(struct overloads *overloads, uint32_t definition,
                          const struct step *step);
bool in_same_class(struct overloads *overloads, uint32_t caller, uint32_t callee, uint32_t name);

struct membership membership_of(struct overloads *overloads, uint32_t function);

// Whether `callee` could be the instance for a call that passes on parameters of `caller`.
bool may_take_parameters(struct overloads *overloads, uint32_t caller, uint32_t callee);

// Whether the definition may have more instances than the index knows.
bool definition_is_template(struct overloads *overloads, uint32_t definition);
