// In a statement of several lines, a call need not have the line of its name. g++ gives one that
// returns a class the line of its closing bracket, or that of the call around it.
#pragma once

#include "query/analysis/outline/steps.h"

// The only call of its name in such a statement.
struct spread_call {
	uint32_t name, line;
	uint32_t first_line, last_line; // of the statement
};

struct long_statements {
	struct step_cache *steps;
	struct span *of_definition; // in `calls`; `first` is 0 until it is known
	VEC(struct spread_call) calls;
};

void long_statements_init(struct long_statements *statements, struct step_cache *steps);
void long_statements_free(struct long_statements *statements);

// They are in `calls`, by line.
struct span long_statements_find(struct long_statements *statements, uint32_t definition);
