// What a macro may do with its arguments, itself or through the macros that it passes them to.
#pragma once

#include "query/analysis/outline/outline_map.h"

enum macro_habit {
	MACRO_HAS_PARAMETERS = 1 << 0,
	MACRO_JOINS = 1 << 1,   // it pastes them into one word
	MACRO_REPEATS = 1 << 2, // it puts one into the code more than once
};

// Of all the macros of that name. `known` starts empty, and keeps the answers.
uint32_t macro_habits(struct map *known, const struct outline_map *map, uint32_t name);
