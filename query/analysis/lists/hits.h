// A function list as the formats of other coverage tools see it: each function is at a line of a
// file, and is hit or missed.
#pragma once

#include "query/analysis/lists/function_list.h"

// What becomes of functions that are maybe-ran or unobserved.
enum undecided { UNDECIDED_OMIT, UNDECIDED_HIT, UNDECIDED_MISSED };

struct function_hits {
	const char *symbol; // unique within its file
	uint32_t line;
	uint64_t count; // its calls, or 1 if it is hit and they were not counted; 0 if missed
};

struct hit_rate {
	uint64_t found, hit;
};

struct file_hits {
	const char *path;
	VEC(struct function_hits) functions; // by line, then symbol
	struct hit_rate function_rate, line_rate;
};

// A zeroed one is empty.
struct hits {
	VEC(struct file_hits) files; // by directory, then name
	uint64_t undecided;          // left out, or counted as asked
	uint64_t unplaced;           // left out for want of a file or a line
	struct arena arena;
};

// Borrows from the indexes of `list`.
void hits_gather(const struct function_list *list, enum undecided undecided, struct hits *hits);
void hits_free(struct hits *hits);

// Adds up the functions that share the line of function `*next`, and moves `*next` past them.
uint64_t hits_take_line(const struct file_hits *file, size_t *next);
