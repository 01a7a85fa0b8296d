// Threading or unrolling can make two calls of one, and fold the one whose target is then known. So
// in C, a call through a pointer that has code may still have been folded into what its host names.
#pragma once

#include "query/analysis/vanished/evidence/findings.h"

// Of one host. A zeroed one is empty.
struct targets {
	finding_list named;
	uint32_t arities; // what its calls through pointers can reach
};

// For each instance in the host.
void targets_note(struct targets *targets, uint32_t source, struct steps steps,
                  const step_state *states);

// Leaves it empty for the next host.
void targets_report(struct targets *targets, const struct index *index, uint32_t host,
                    finding_list *findings);
