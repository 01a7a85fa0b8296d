// Commands emit rows; table, JSON, JSON Lines and CSV print them, each with its own escaping and
// units. --sort and --limit happen here. Rows stream out unless a table or a sort needs them all.
#pragma once

#include "query/output/text/output.h"

enum column_type {
	COL_TEXT,    // a table on a terminal may cut it
	COL_PATH,    // a table shortens it
	COL_WORD,    // one of a few words; statuses are coloured
	COL_HASH,    // hex digits; a table shows the first twelve
	COL_LIST,    // of strings
	COL_JSON,    // ready JSON text, such as an array of objects; never in a table
	COL_BOOL,    // `number` is 0 or 1
	COL_ORDINAL, // a line, an id, a point in time: sorts ascending
	COL_ADDRESS, // sorts ascending
	COL_COUNT,   // this and the rest sort largest first
	COL_BYTES,
	COL_NS,
	COL_PERCENT, // `real`
};

enum column_show {
	SHOW_ALWAYS,
	SHOW_DATA,     // not in tables
	SHOW_TABLE,    // only in tables, such as "file:line" in one cell
	SHOW_IF_KNOWN, // a table leaves it out when every cell is null, empty or false
};

struct column {
	const char *name; // the field; a table's heading is made from it
	enum column_type type;
	enum column_show show;
	const char *heading; // stands in for `name` there, if that is too long
	bool is_aside; // a table leaves it out on a narrow terminal, and cuts such prose at its end
};

// A zeroed cell is null. Cells are borrowed only during rows_add().
struct cell {
	bool known;
	uint32_t count; // of `list`
	union {
		const char *text;
		const char *const *list;
		uint64_t number;
		double real;
	};
};

#define CELL_NULL ((struct cell){ 0 })

// NULL gives null.
static inline struct cell cell_text(const char *text)
{
	return (struct cell){ .known = text != NULL, .text = text };
}

static inline struct cell cell_number_if(bool known, uint64_t number)
{
	return (struct cell){ .known = known, .number = number };
}

static inline struct cell cell_number(uint64_t number)
{
	return cell_number_if(true, number);
}

// Zero gives null: for lines and XRay ids.
static inline struct cell cell_nonzero(uint64_t number)
{
	return cell_number_if(number != 0, number);
}

static inline struct cell cell_real(double real)
{
	return (struct cell){ .known = true, .real = real };
}

static inline struct cell cell_list(const char *const *list, size_t count)
{
	return (struct cell){ .known = true, .count = (uint32_t)count, .list = list };
}

struct rows;

// `columns` ends with a zeroed one and outlives the rows. Fails on an unknown --sort field.
MUST_USE struct error *rows_begin(struct output *output, const struct column *columns,
                                  struct rows **rows);

// One cell for each column.
void rows_add(struct rows *rows, const struct cell *cells);

// Whether --limit is reached or the output has failed, so that further rows would be dropped.
bool rows_full(const struct rows *rows);

// Whether a column's cells are looked at, so that a costly one can be left null when not.
bool rows_want(const struct rows *rows, size_t column);

// Pushes out the rows so far, for a command that answers as it reads.
void rows_flush(struct rows *rows);

// Prints what is held back and frees the rows. A table's one-line `summary` (or NULL) follows on
// standard error.
void rows_end(struct rows *rows, const char *summary);
