// Ways meet in the code wherever they do in the source, and also where gcc has two branches share
// their end. Only the second casts doubt on a copy that starts there.
#pragma once

#include "query/analysis/outline/instances.h"
#include "query/analysis/vanished/observed.h"

// A zeroed one is empty.
struct joins {
	uint32_t
	        *first_successors; // for each statement: its row of `successors` plus 1, once known
};

void joins_free(struct joins *joins);

// Whether the child's code ran where ways meet that also meet in the source, before its call.
bool copy_follows_own_join(struct joins *joins, const struct observed *observed,
                           struct instance instance, struct children children, struct steps steps,
                           const struct child *child);

// The line of the instance's own source that the code at `offset` stands for, or 0.
uint32_t line_in_instance(const struct index *index, struct instance instance,
                          struct children children, uint32_t offset);

// Where gcc says that it begins, or else its first instruction; NONE if it has neither.
uint32_t copy_start(const struct index *index, uint32_t copy);
