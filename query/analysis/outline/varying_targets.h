// A call through a pointer or a vtable may be given another target in each inlined copy. What one
// copy calls then says nothing of a call that vanished.
#pragma once

#include "query/analysis/outline/instances.h"

// `children` are those that the function's instances show.
bool step_may_vary(const struct outline_map *map, struct children children,
                   const struct step *step);
bool child_may_vary(const struct outline_map *map, struct children children, struct steps steps,
                    const struct child *child);
