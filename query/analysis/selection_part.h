// One binary of a selection, as if it had been selected alone.
#pragma once

#include "query/analysis/selection.h"

// It borrows everything from `selection`, and is not closed.
static inline struct selection selection_of_subject(const struct selection *selection,
                                                    const struct subject *subject)
{
	struct selection alone = *selection;
	alone.subjects.items += subject - selection->subjects.items;
	alone.subjects.count = 1;
	return alone;
}
