// The rows of `functions`, `never-ran` and `inlined-away`.
#pragma once

#include "query/analysis/lists/function_list.h"
#include "query/output/rows/rows.h"

// Which of the columns that every data format has are worth a table's room.
enum function_table {
	TABLE_STATUS = 1 << 0, // status, evidence and calls
	TABLE_FORM = 1 << 1,
	TABLE_COPIES = 1 << 2,
	TABLE_REACH = 1 << 3,
};

MUST_USE struct error *function_rows_print(struct output *output, const struct function_list *list,
                                           unsigned shown, const char *summary);

// "path:line", or as much as is known; NULL if nothing is. It is the content of `scratch`.
const char *location_text(struct text *scratch, const char *path, uint32_t line);

// Appends "5 NOUNs: 3 ran, 2 never-ran".
void add_status_counts(struct text *out, const char *noun, const uint64_t counts[STATUS_COUNT]);
