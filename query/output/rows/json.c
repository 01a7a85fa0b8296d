// JSON: one array with a row on each line. JSON Lines: the rows alone.
#include "query/output/rows/row_format.h"
#include "query/output/text/json_text.h"

static void add_value(struct text *out, const struct column *column, const struct cell *cell)
{
	if (!cell->known) {
		text_add(out, "null");
	} else if (column->type == COL_JSON) {
		text_add(out, cell->text);
	} else if (column_holds_text(column)) {
		json_add_string(out, cell->text);
	} else if (column->type == COL_LIST) {
		json_add_strings(out, cell->list, cell->count);
	} else if (column->type == COL_ADDRESS) {
		text_add_char(out, '"');
		cell_add_number(out, column, cell);
		text_add_char(out, '"');
	} else {
		cell_add_number(out, column, cell);
	}
}

static void add_object(struct row_printer *printer, const struct cell *cells)
{
	text_add_char(&printer->pending, '{');
	for (size_t i = 0; i < printer->column_count; i++) {
		const struct column *column = &printer->columns[i];
		if (column->show == SHOW_TABLE)
			continue;
		json_add_key(&printer->pending, column->name);
		add_value(&printer->pending, column, &cells[i]);
	}
	text_add_char(&printer->pending, '}');
}

static void json_row(struct row_printer *printer, const struct cell *cells)
{
	text_add(&printer->pending, printer->printed ? ",\n" : "[\n");
	add_object(printer, cells);
}

static void json_end(struct row_printer *printer)
{
	text_add(&printer->pending, printer->printed ? "\n]\n" : "[]\n");
}

static void jsonl_row(struct row_printer *printer, const struct cell *cells)
{
	add_object(printer, cells);
	text_add_char(&printer->pending, '\n');
}

const struct row_format json_format = { .name = "json", .row = json_row, .end = json_end };
const struct row_format jsonl_format = { .name = "jsonl", .row = jsonl_row };
