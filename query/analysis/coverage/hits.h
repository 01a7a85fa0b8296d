// Functions and lines as the formats of other coverage tools see them: each is hit or missed.
#pragma once

#include "query/analysis/coverage/coverage.h"

// What becomes of functions and lines that are maybe-ran or unobserved.
enum undecided { UNDECIDED_OMIT, UNDECIDED_HIT, UNDECIDED_MISSED };

struct function_hits {
	const char *symbol; // unique within its file
	uint32_t line, last_line;
	uint64_t count; // its calls, or 1 if it is hit and they were not counted; 0 if missed
};

struct line_hit {
	uint32_t line;
	bool hit;
};

struct hit_rate {
	uint64_t found, hit;
};

struct file_hits {
	const char *path;                    // as project_path() or the checkout gives it
	VEC(struct function_hits) functions; // by line, then symbol
	VEC(struct line_hit) lines;          // ascending
	struct hit_rate function_rate, line_rate;
};

// A zeroed one is empty.
struct hits {
	VEC(struct file_hits) files;                   // by directory, then name
	uint64_t undecided_functions, undecided_lines; // left out, or counted as asked
	uint64_t unmeasured_lines; // left out, as no run watched the lines of their binaries
	uint64_t unplaced;         // functions left out for want of a file or a line
	uint64_t unfit;            // functions that hits_fit_extents() left out
	struct arena arena;
};

// Borrows from the indexes of `counted`, which has lines.
void hits_gather(const struct counted *counted, enum undecided undecided, struct hits *hits);
void hits_free(struct hits *hits);

// lcov 2 takes functions that start on one line for one, and refuses a file unless they end
// together and are hit exactly if one of their lines is. Moves their ends to suit, and leaves out
// those that cannot, such as a closure that did not run on a line that did.
void hits_fit_extents(struct hits *hits);

// The percentage that is hit; 100 if all is left out.
double share_hit(const struct shares *shares, enum undecided undecided);

// A source path as its project knows it: from the working `directory` if it is below that, and
// from the build root if it was built on another machine. Else whole, so that it can be found.
// Borrowed from `path` or `lines`.
const char *project_path(const struct line_list *lines, const char *directory, const char *path);
