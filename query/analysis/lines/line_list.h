// The source lines that have code in a list of functions, joined across inlined copies, template
// instances, binaries and runs, and judged. docs/reference/lines.md is the specification.
#pragma once

#include "query/analysis/lines/patch.h"
#include "query/analysis/lists/function_list.h"

struct listed_line {
	uint32_t line;
	struct verdict verdict;
	bool measured; // a run watched its binary block by block: it may count in a percentage
	bool ends_function;
	bool included;               // its function is declared in another file
	uint32_t blocks, blocks_ran; // it ran in part if 0 < blocks_ran < blocks
};

struct listed_file {
	const char *path;     // after --path-map, as function_describe_for_lines() gives it
	const char *relative; // to its binary's build root, unless the path was mapped
	bool has_source;
	VEC(struct listed_line) lines; // ascending
	// If `path` has a label: the rest, which another file has too, and what is known of its
	// text.
	const char *shared_path;
	const struct source_facts *facts;
};

// A zeroed one is empty.
struct line_list {
	VEC(struct listed_file) files; // by path
	bool measured;                 // some line is
	uint32_t outdated; // files of which a binary has an older version, whose lines are left out
	// Changed lines without code that may have run, or that an #if may have left out; and the
	// first.
	struct {
		uint32_t count, line;
		const char *path;
	} uncounted;
	uint32_t **last_lines; // for each subject, for each of its functions
	struct arena arena;
};

// A line is listed if it belongs to a listed function, and the filter passes the line's own file.
// Each file has some line. Only --all lists those that LCOV_EXCL_LINE and its kin leave out.
void line_list_build(const struct function_list *functions, struct line_list *list);

// The same, and with a `patch` also its statements that have no code and did not run.
void line_list_build_for(const struct function_list *functions, const struct patch *patch,
                         struct line_list *list);

// The same for some functions of one binary.
void line_list_of_functions(struct verdicts *verdicts, const struct filter *filter,
                            const struct identities *identities, const vec_u32 *functions,
                            struct line_list *list);

// Joins into `verdict` that on a line of the function's own file. False if it has no code there.
bool line_join_verdict(struct verdicts *verdicts, uint32_t function, uint32_t line,
                       struct verdict *verdict);

void line_list_free(struct line_list *list);

// NULL if it is not listed.
const struct listed_file *line_list_file(const struct line_list *list, const char *path);

// The first of the file's lines at or after `line`; one past the last if there is none.
const struct listed_line *listed_line_from(const struct listed_file *file, uint32_t line);

// As function_list_describe() without the name, and with the path that its lines are listed under.
void function_describe_for_lines(const struct function_list *functions,
                                 const struct listed_function *row, struct function_text *text);

// The last line with code of a row of the `functions` that `list` was built from.
uint32_t function_last_line(const struct line_list *list, const struct function_list *functions,
                            const struct listed_function *row);

// For each subject, its functions that are listed. Free each, and the array.
ALLOCATES vec_u32 *function_rows_by_subject(const struct function_list *functions);
