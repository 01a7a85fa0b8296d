// A macro such as TEST(...) writes several functions on the line of one body. The others are guests
// there: what they call is in the macro's text, and not in that body.
#pragma once

#include "query/analysis/outline/instances.h"

// The function has a definition.
bool function_is_guest(struct instances *instances, const struct outline_map *map,
                       uint32_t function);
