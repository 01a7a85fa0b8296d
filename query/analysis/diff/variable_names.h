// What a build calls its variables. Few operands need this, so it is read on first use.
#pragma once

#include "query/analysis/outline/steps.h"

// Only `index` need be set.
struct variable_names {
	const struct index *index;
	struct map of_symbols;
	struct outline_map outline;
	struct step_cache steps;
};

void variable_names_free(struct variable_names *names);

// Whether some data symbol has that `name`.
bool variable_names_have(struct variable_names *names, uint32_t name);

// Whether the source of `body`, with all that it inlines or names, spells one `short_name` and
// surely not the other.
bool variable_names_prefer(struct variable_names *names, uint32_t body, uint32_t spelled,
                           uint32_t unspelled);
