// Aligned tables for people: fitted to a terminal, never cut in a pipe.
#include "db/base/arena.h"
#include "db/base/note.h"
#include "db/base/vec.h"
#include "query/output/rows/row_format.h"
#include "query/output/text/terminal.h"
#include "query/output/text/units.h"

enum {
	GAP = 2,
	SHORT_HASH = 12,
	NARROWEST_CUT = 12,
	ROOM_FOR_ASIDES = 110, // on a narrower terminal they would crowd out the names
	// In a pipe one 2 KB name would pad every other row; a wider cell just juts out.
	WIDEST_PADDING = 64,
	// Columns are measured over this many rows, so that a huge table streams.
	BATCH_ROWS = 1 << 17,
};

struct shown_cell {
	const char *text; // NULL for null
	uint32_t length, width;
};

struct shown_column {
	const struct column *column;
	size_t source; // its place among the cells of a row
	size_t width;
	bool hidden;
};

struct table {
	VEC(struct shown_column) columns;
	VEC(struct shown_cell) cells; // row after row; the headings first
	struct arena arena;
	struct text scratch, cut;
	size_t terminal_width;
	bool colour, started;
};

static bool aligns_right(const struct column *column)
{
	return column->type >= COL_ORDINAL;
}

static bool may_be_cut(const struct column *column)
{
	return column->type == COL_TEXT || column->type == COL_PATH || column->type == COL_LIST;
}

static void hold_scratch(struct table *table)
{
	const struct text *text = &table->scratch;
	struct shown_cell cell = { 0 };
	if (text->length) {
		cell.text = arena_substring(&table->arena, text->data, text->length);
		cell.length = (uint32_t)text->length;
		cell.width = (uint32_t)display_width(text->data, text->length);
	}
	VEC_PUSH(&table->cells, cell);
	text_truncate(&table->scratch, 0);
}

// "self_ns" gives "SELF": the cells carry their unit.
static void add_heading(struct text *out, const struct column *column)
{
	const char *name = column->heading ? column->heading : column->name;
	size_t length = strlen(name) - (ends_with(name, "_ns") ? strlen("_ns") : 0);
	for (size_t i = 0; i < length; i++) {
		char letter = name[i];
		text_add_char(out, (char)(letter == '_'   ? ' '
		                          : letter >= 'a' ? letter - 0x20
		                                          : letter));
	}
}

static void table_begin(struct row_printer *printer)
{
	struct table *table = printer->table = xcalloc(1, sizeof *table);
	table->terminal_width = terminal_width(printer->output->stream);
	table->colour = stream_has_colour(printer->output->stream);
	bool is_narrow = table->terminal_width && table->terminal_width < ROOM_FOR_ASIDES;
	for (size_t i = 0; i < printer->column_count; i++) {
		const struct column *column = &printer->columns[i];
		if (column->show == SHOW_DATA || column->type == COL_JSON ||
		    (column->is_aside && is_narrow))
			continue;
		VEC_PUSH(&table->columns, (struct shown_column){ .column = column, .source = i });
		add_heading(&table->scratch, column);
		hold_scratch(table);
	}
}

static void add_visible(struct text *out, const char *text)
{
	text_add_visible(out, text, strlen(text));
}

static void add_cell(struct text *out, const struct column *column, const struct cell *cell)
{
	switch (column->type) {
	case COL_TEXT:
	case COL_WORD:
	case COL_JSON:
		add_visible(out, cell->text);
		break;
	case COL_PATH:
		add_visible(out, path_for_display(cell->text));
		break;
	case COL_HASH:
		text_add_visible(out, cell->text, strnlen(cell->text, SHORT_HASH));
		break;
	case COL_LIST:
		for (uint32_t i = 0; i < cell->count; i++) {
			text_add(out, i ? ", " : "");
			add_visible(out, cell->list[i] ? cell->list[i] : "-");
		}
		break;
	case COL_BOOL:
		text_add(out, cell->number ? "yes" : "no");
		break;
	case COL_ORDINAL:
	case COL_ADDRESS:
		cell_add_number(out, column, cell);
		break;
	case COL_COUNT:
		text_add(out, figure_count(cell->number).text);
		break;
	case COL_BYTES:
		text_add(out, figure_bytes(cell->number).text);
		break;
	case COL_NS:
		text_add(out, figure_ns(cell->number).text);
		break;
	case COL_PERCENT:
		// Rounding must not turn "nearly all" into "all".
		text_format(out, "%.1f%%",
		            cell->real < 100 ? LESSER(cell->real, 99.9) : cell->real);
		break;
	}
}

static bool says_something(const struct column *column, const struct cell *cell)
{
	if (column->type == COL_BOOL && column->show == SHOW_IF_KNOWN)
		return cell->known && cell->number;
	return cell->known;
}

static void table_row(struct row_printer *printer, const struct cell *cells)
{
	struct table *table = printer->table;
	VEC_EACH (shown, &table->columns) {
		if (says_something(shown->column, &cells[shown->source]))
			add_cell(&table->scratch, shown->column, &cells[shown->source]);
		hold_scratch(table);
	}
	if (table->cells.count >= BATCH_ROWS * table->columns.count)
		table_flush(printer);
}

static void measure_columns(struct table *table)
{
	size_t stride = table->columns.count;
	for (size_t i = 0; i < stride; i++) {
		struct shown_column *shown = &table->columns.items[i];
		bool any_known = false;
		for (size_t at = i; at < table->cells.count; at += stride) {
			const struct shown_cell *cell = &table->cells.items[at];
			any_known |= cell->text && (table->started || at >= stride);
			shown->width = GREATER(shown->width, cell->width);
		}
		if (!table->started || any_known)
			shown->hidden = !any_known && shown->column->show == SHOW_IF_KNOWN;
		if (!table->terminal_width)
			shown->width = LESSER(shown->width, WIDEST_PADDING);
	}
}

// Narrows the widest of the columns that may be cut until the row fits. A path gives way before
// a name of the same width, as its end says the most.
static void fit_columns(struct table *table)
{
	size_t total = 0;
	VEC_EACH (shown, &table->columns) {
		shown->width = LESSER(shown->width, GREATER(table->terminal_width, WIDEST_PADDING));
		total += shown->hidden ? 0 : shown->width + GAP;
	}
	for (; total > table->terminal_width + GAP; total--) {
		struct shown_column *widest = NULL;
		size_t widest_claim = 0;
		VEC_EACH (shown, &table->columns) {
			size_t claim = shown->width * (shown->column->type == COL_PATH ? 3 : 2);
			if (!shown->hidden && may_be_cut(shown->column) &&
			    shown->width > NARROWEST_CUT && claim > widest_claim) {
				widest = shown;
				widest_claim = claim;
			}
		}
		if (!widest)
			return;
		widest->width--;
	}
}

// The result lasts until the next cut.
static struct shown_cell cut_cell(struct table *table, const struct shown_column *shown,
                                  struct shown_cell cell)
{
	struct text *cut = &table->cut;
	text_truncate(cut, 0);
	const struct column *column = shown->column;
	text_add_fitted(cut, cell.text, cell.length, shown->width,
	                column->type == COL_PATH                       ? FIT_PATH
	                : column->type == COL_LIST || column->is_aside ? FIT_START
	                                                               : FIT_NAME);
	return (struct shown_cell){ text_string(cut), (uint32_t)cut->length,
		                    (uint32_t)display_width(cut->data, cut->length) };
}

static void print_row(struct table *table, const struct shown_cell *cells, bool is_heading,
                      struct text *out)
{
	size_t owed = 0; // spaces are written late, so that no line ends in them
	for (size_t i = 0; i < table->columns.count; i++) {
		const struct shown_column *shown = &table->columns.items[i];
		struct shown_cell cell =
		        cells[i].text ? cells[i] : (struct shown_cell){ "-", 1, 1 };
		if (shown->hidden)
			continue;
		if (table->terminal_width && cell.width > shown->width && may_be_cut(shown->column))
			cell = cut_cell(table, shown, cell);
		size_t padding = shown->width - LESSER(shown->width, cell.width);
		const char *colour = !table->colour                    ? NULL
		                     : is_heading                      ? "1"
		                     : shown->column->type == COL_WORD ? word_colour(cell.text)
		                                                       : NULL;
		text_add_spaces(out, owed + (aligns_right(shown->column) ? padding : 0));
		text_add_coloured(out, colour, cell.text, cell.length);
		owed = GAP + (aligns_right(shown->column) ? 0 : padding);
	}
	text_add_char(out, '\n');
}

void table_flush(struct row_printer *printer)
{
	struct table *table = printer->table;
	size_t stride = table->columns.count;
	if (table->cells.count <= (table->started ? 0 : stride))
		return;
	measure_columns(table);
	if (table->terminal_width)
		fit_columns(table);
	for (size_t at = 0; at < table->cells.count; at += stride) {
		print_row(table, &table->cells.items[at], !table->started && !at,
		          &printer->pending);
		if (printer->pending.length >= DRAIN_BYTES)
			output_drain(printer->output, &printer->pending);
	}
	table->started = true;
	table->cells.count = 0;
	arena_free(&table->arena);
}

static void table_end(struct row_printer *printer)
{
	struct table *table = printer->table;
	table_flush(printer);
	vec_free(&table->columns);
	vec_free(&table->cells);
	arena_free(&table->arena);
	text_free(&table->scratch);
	text_free(&table->cut);
	free(table);
}

const struct row_format table_format = { "table", table_begin, table_row, table_end };
