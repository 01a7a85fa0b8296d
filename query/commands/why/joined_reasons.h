// One answer for a function that several binaries have, such as the tests of a static library.
#pragma once

#include "query/analysis/lists/function_list.h"
#include "query/analysis/reasons/reasons.h"

struct joined_function {
	const struct explainer *explainers; // for each subject
	const struct member *members;
	size_t count;
	struct member best_reached;
	enum status status; // over all of them
};

// The reasons of the binaries that decide the status come first, and the others are minor. Each
// says where it holds, unless it holds in all. Prose gives a sentence only once.
MUST_USE struct error *joined_reasons_add(const struct joined_function *function, bool is_prose,
                                          struct reasons *reasons);
