// To fold a call through a pointer, the optimiser must see where the address came from. One that a
// host of C only hands over to a call that stays is out of its sight from then on.
#pragma once

#include "query/analysis/survival/survival.h"

// A zeroed one is empty.
struct handovers {
	struct map names;  // of the functions and tables whose addresses the host forms
	bool has_hidden;   // some step was taken for a handover
	bool sees_through; // some step may be, or hold, a call through a pointer that left no code
};

// Leaves it empty if the optimiser could know the host's addresses in some other function.
void handovers_find(struct handovers *handovers, const struct survival *survival, uint32_t host);
void handovers_free(struct handovers *handovers);

// Gives STEP_DISPATCHED to the mentions of those names. That holds only if no step of the host
// turns out to see through a pointer.
void handovers_mark(struct handovers *handovers, const struct outline_map *map, struct steps steps,
                    step_state *states);

// Whether it calls a function that calls through a pointer, and may have had its arguments put in.
bool host_tells_pointer_caller(const struct index *index, uint32_t host);
