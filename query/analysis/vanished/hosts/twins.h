// gcc and rustc keep one of several identical functions, send the others' calls to it, and leave no
// record of that. Only the source shows it: the code of a line calls what the line does not name.
#pragma once

#include "db/base/bitmap.h"
#include "query/analysis/vanished/hosts/pointer_twins.h"

struct twins {
	const struct observed *observed;
	const struct outline_map *map;
	struct instances *instances;
	struct survival *survival;
	struct merges *merges;
	// Functions, by calls that may have run. The last: for some instance of the same template.
	struct bitmap called_by_name, called_as_other, called_as_instance;
	struct bitmap shared_copies, shared_calls; // that may have run for another arm of a test
	struct pointer_twins pointers;
};

// Whether a hit on it needs the search, which may give it GROUND_MERGED.
bool function_may_have_twins(const struct index *index, uint32_t function);

void twins_init(struct twins *twins, struct merges *merges);
void twins_free(struct twins *twins);

// The function that may have run in the place of what the step names, or NONE. The instance does
// not show the step.
uint32_t twin_of_step(const struct twins *twins, struct instance instance, struct steps steps,
                      const struct step *step);

// Takes note of what the children of an instance that may have run are called as. Gives
// STEP_TWINNED to the steps for which another arm may have run.
void twins_note(struct twins *twins, struct instance instance, struct steps steps,
                step_state *states);

// Whether it ran only for calls that name other functions.
bool twins_doubt(const struct twins *twins, uint32_t function);
