// The data of the report, as the JSON that data.js reads.
#pragma once

#include "query/analysis/coverage/coverage.h"
#include "query/analysis/groups/referrers.h"
#include "query/analysis/profile/profile.h"
#include "query/analysis/reasons/reasons.h"
#include "query/output/html/source_text.h"

// Rows in a block: enough to deflate well, few enough to read at a click.
enum { BLOCK_ROWS = 512 };

struct report_file {
	const char *path;                                // "" in row 0, the unknown file
	const struct listed_file *lines, *changed_lines; // or NULL
	const struct patched_file *patched;              // or NULL
	struct source_origin origin;
	enum shown_source source;
};

// What the report knows of a row of the list, beyond the list.
struct report_row {
	uint32_t file; // in `report.files`
	bool timed;
	uint64_t self, total; // in the profile's measure
};

struct report {
	const struct counted *counted;
	const struct function_list *list; // that of `counted`
	const struct profile *profile;
	const char *title;
	VEC(struct report_file) files;
	struct map file_numbers; // by a hash of the path
	struct report_row *rows;
	struct map member_rows; // by subject and function
	struct row_referrers referrers;
	struct groups groups;         // of the rows that never ran
	vec_u32 grouped_rows;         // for each of those: its row in `list`
	struct explainer *explainers; // for each subject
	size_t blocks;
	struct arena arena;
};

// Borrows `counted`, `profile` and `title`, which may be NULL.
void report_init(struct report *report, const struct counted *counted,
                 const struct profile *profile, const char *title);
void report_free(struct report *report);

// Once the files' states are known.
void report_add_summary(struct text *json, const struct report *report);

// For report_init(): fills `files`, and the file of each row.
void report_gather_files(struct report *report);

// For report_init(): fills `referrers` and `groups`, and the maps that go with them.
void report_gather_links(struct report *report);

// Appends to a row's details its reach, some of its referrers, and the number of all.
void report_add_links(struct text *json, const struct report *report, size_t row);

void report_add_groups(struct text *json, const struct report *report);

// A file's entry in the summary.
void report_add_file(struct text *json, const struct report_file *file);

// The file's lines that have code. It must have some.
void report_add_lines(struct text *json, const struct report_file *file);

// Appends how many of the lines in `range` have each status, none counting as better than `best`.
// The array is empty if there are none, or if `file` is NULL.
void report_add_line_shares(struct text *json, const struct listed_file *file, struct span range,
                            enum status best);

// One block of rows: what the table shows, and what waits for a click. Threads may share `report`.
void report_add_rows(struct text *functions, struct text *details, const struct report *report,
                     size_t block);
