// The opening of a function is the statements that every call of it runs. They end at its first
// branch.
#pragma once

#include "query/analysis/outline/steps.h"

struct opening {
	uint32_t last_line;  // 0 if it is not known
	uint32_t end_column; // on that line; 0 if it has all of the line
	bool tests_much;     // its branch is a switch, or has several conditions
};

// `steps` are those of the function.
struct opening opening_of(const struct index *index, uint32_t function, struct steps steps);

bool opening_holds(struct opening opening, struct steps steps, uint32_t line, uint32_t column);
