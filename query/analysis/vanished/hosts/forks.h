// Asks whether the branches that kept control from a silent copy are those that guard its call in
// the source. If not, the copy is the version for one outcome, and the other's may have been
// folded.
#pragma once

#include "query/analysis/vanished/hosts/joins.h"

bool copy_lies_in_earlier_arm(struct joins *joins, const struct observed *observed,
                              struct instance instance, struct children children,
                              struct steps steps, const struct child *child);
