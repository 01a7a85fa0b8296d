// Where gcc finds the target of a pointer, it may call or inline an identical function in its
// place. No name on that line says which was meant.
#pragma once

#include "query/analysis/vanished/evidence/merges.h"

struct pointer_twins {
	struct bitmap *doubted; // functions
	vec_u32 merged;         // the functions that gcc may have merged into another
	bool is_listed;
};

// Adds to `doubted` those children of the instance that may have run for such a twin.
void pointer_twins_find(struct pointer_twins *twins, struct merges *merges,
                        struct instance instance, struct steps steps);
