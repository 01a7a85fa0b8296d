// What rows.c asks of a format. For the files of this directory only.
#pragma once

#include "query/output/rows/rows.h"

// Pending text is written out once there is this much.
enum { DRAIN_BYTES = 64 << 10 };

struct row_printer {
	struct output *output;
	const struct column *columns;
	size_t column_count;
	uint64_t printed;    // rows so far
	struct text pending; // rows.c drains it
	struct table *table;
};

struct row_format {
	const char *name;
	void (*begin)(struct row_printer *printer); // `begin` and `end` may be NULL
	void (*row)(struct row_printer *printer, const struct cell *cells);
	void (*end)(struct row_printer *printer);
};

extern const struct row_format table_format, json_format, jsonl_format, csv_format;

static inline bool column_holds_text(const struct column *column)
{
	return column->type <= COL_HASH || column->type == COL_JSON;
}

// Appends a known cell that holds a number or a truth value, as data formats spell it.
void cell_add_number(struct text *out, const struct column *column, const struct cell *cell);

// Prints the rows that a table holds. Later rows line up with them where they fit.
void table_flush(struct row_printer *printer);
