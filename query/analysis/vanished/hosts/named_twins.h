// Of two identical functions, gcc and rustc may keep one and leave no code of the other. Where both
// have the same name, the source seems to name what the code calls, and so shows nothing amiss.
#pragma once

#include "query/analysis/outline/instances.h"
#include "query/analysis/outline/narrowing.h"
#include "query/analysis/survival/builds.h"
#include "query/analysis/vanished/evidence/findings.h"

// One that has only `builds` and `overloads` is empty.
struct named_twins {
	const struct builds *builds;
	struct overloads *overloads;
	bool is_listed;
	struct row_lists merged_away; // functions, by name
};

void named_twins_free(struct named_twins *twins);

// Finds what the calls that ran may have meant instead of their children, and marks their states.
void named_twins_find(struct named_twins *twins, struct caller caller, struct children children,
                      struct steps steps, step_state *states, finding_list *findings);

// Equal for functions of Rust's that have the same strings and shape, and make calls in the same
// pattern.
uint32_t definition_look(const struct outline_map *map, uint32_t row);
