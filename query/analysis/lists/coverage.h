// Counts of each status, in functions and in bytes of code.
#pragma once

#include "query/analysis/lists/function_list.h"

// An amount for each status.
struct shares {
	uint64_t of[STATUS_COUNT];
};

uint64_t shares_sum(const struct shares *shares);

// The part that ran, from 0 to 100. The sum must not be 0.
double shares_percent(const struct shares *shares);

// Bytes are those of bodies: inlined code counts for the body that holds it.
struct tally {
	struct shares functions, bytes;
};

struct tally tally_of(const struct function_list *list);

enum grouping { BY_TOTAL, BY_BINARY, BY_DIRECTORY, BY_FILE };

struct coverage_group {
	const char *name; // NULL for the functions whose file is unknown
	struct tally tally;
};

// A zeroed one is empty.
struct coverage {
	VEC(struct coverage_group) groups; // by name
	struct arena arena;
};

// Directories and files part the list, so they add up to its total. A binary's group is what it
// would have if it were selected alone, so a function of several binaries counts in each.
MUST_USE struct error *coverage_group(const struct function_list *list, enum grouping grouping,
                                      struct coverage *coverage);
void coverage_free(struct coverage *coverage);
