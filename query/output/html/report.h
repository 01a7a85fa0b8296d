// The data of the report, as the JSON that data.js reads.
#pragma once

#include "query/analysis/lists/function_list.h"
#include "query/analysis/profile/profile.h"
#include "query/analysis/reasons/reasons.h"
#include "query/output/html/source_text.h"

// Rows in a block: enough to deflate well, few enough to read at a click.
enum { BLOCK_ROWS = 512 };

struct report_file {
	const char *path; // "" in row 0, the unknown file
	enum source_state source;
};

// What the report knows of a row of the list, beyond the list.
struct report_row {
	uint32_t file; // in `report.files`
	bool timed;
	uint64_t self, total; // in the profile's measure
};

struct report {
	const struct function_list *list;
	const struct profile *profile;
	const char *title;
	VEC(struct report_file) files;
	struct report_row *rows;
	struct explainer *explainers; // for each subject
	size_t blocks;
	struct arena arena;
};

// Borrows `list`, `profile` and `title`, which may be NULL.
void report_init(struct report *report, const struct function_list *list,
                 const struct profile *profile, const char *title);
void report_free(struct report *report);

// Once the files' states are known.
void report_add_summary(struct text *json, const struct report *report);

// One block of rows: what the table shows, and what waits for a click. Threads may share `report`.
void report_add_rows(struct text *functions, struct text *details, const struct report *report,
                     size_t block);
