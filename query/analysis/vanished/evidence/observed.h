// What the runs showed of one binary. All of it is borrowed.
#pragma once

#include "db/tables/index.h"
#include "query/analysis/code/marks.h"

struct observed {
	const struct index *index;
	const uint8_t *bodies, *copies; // enum mark, for each
	uint8_t watched;                // the mark that makes silence count
	// Whether the instruction at an offset in `host` was watched, and ran in no run.
	bool (*is_silent)(const void *context, uint32_t host, uint32_t offset);
	const void *context;
	// Whether it was seen to run. NULL if nothing was.
	bool (*has_run)(const void *context, uint32_t offset);
};

static inline bool marks_are_moved(uint8_t marks)
{
	return (marks & (MARKS_MOVED | MARK_RAN)) == MARKS_MOVED;
}

static inline bool marks_are_silent(const struct observed *observed, uint8_t marks)
{
	return (marks & observed->watched) && !(marks & (MARK_RAN | MARK_MAYBE));
}

static inline bool function_ran(const struct observed *observed, uint32_t row)
{
	const struct index *index = observed->index;
	const struct function *function = index_function(index, row);
	for (uint32_t i = 0; i < function->bodies.count; i++)
		if (observed->bodies[*index_function_body(index, function->bodies.first + i)] &
		    MARK_RAN)
			return true;
	for (uint32_t i = 0; i < function->copies.count; i++)
		if (observed->copies[*index_function_copy(index, function->copies.first + i)] &
		    MARK_RAN)
			return true;
	return false;
}
