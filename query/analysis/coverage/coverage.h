// Counts of each status, in functions, in bytes of code and in lines.
#pragma once

#include "query/analysis/lines/changed_sources.h"

// An amount for each status.
struct shares {
	uint64_t of[STATUS_COUNT];
};

uint64_t shares_sum(const struct shares *shares);

// The part that ran, from 0 to 100. The sum must not be 0.
double shares_percent(const struct shares *shares);

// Bytes are those of bodies: inlined code counts for the body that holds it.
struct tally {
	struct shares functions, bytes, lines;
	bool lines_measured; // else a share of the lines would say little
};

// Without lines.
struct tally tally_of(const struct function_list *list);

// What a report counts.
struct counted {
	struct function_list functions;
	const struct patch *patch; // or NULL
	bool has_lines;
	struct line_list all_lines, changed_lines;
	struct changed_sources sources;
};

// Each has what the one before has.
enum counted_depth { COUNTED_FUNCTIONS, COUNTED_LINES, COUNTED_REACH };

// With a `patch`, the lines that count are those that it changed. It borrows its arguments.
MUST_USE struct error *counted_build(const struct selection *selection, const struct filter *filter,
                                     const struct patch *patch, enum counted_depth depth,
                                     struct counted *counted);
void counted_free(struct counted *counted);

// With a patch, drops the functions that it did not change.
void counted_narrow(struct counted *counted);

static inline const struct line_list *counted_lines(const struct counted *counted)
{
	return counted->patch ? &counted->changed_lines : &counted->all_lines;
}

struct tally counted_tally(const struct counted *counted);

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
MUST_USE struct error *coverage_group(const struct counted *counted, enum grouping grouping,
                                      struct coverage *coverage);
void coverage_free(struct coverage *coverage);
