// CSV as RFC 4180 has it, but with plain newlines. Null is an empty field, and a list is a JSON
// array, since any separator could occur in a name.
#include "query/output/rows/row_format.h"
#include "query/output/text/json_text.h"

// Puts the end of `out` in quotes, and doubles those that it has.
static void quote_from(struct text *out, size_t start)
{
	SCOPED(free_string) char *field = xstrdup(out->data + start);
	text_truncate(out, start);
	text_add_char(out, '"');
	const char *rest = field;
	for (const char *quote; (quote = strchr(rest, '"')); rest = quote + 1) {
		text_add_bytes(out, rest, (size_t)(quote - rest));
		text_add(out, "\"\"");
	}
	text_add(out, rest);
	text_add_char(out, '"');
}

static void add_field(struct text *out, const char *field)
{
	size_t start = out->length;
	// A spreadsheet would run a field that starts like a formula; an apostrophe makes it text.
	const char *first = field + strspn(field, " ");
	if (*first && strchr("=+-@", *first))
		text_add_char(out, '\'');
	text_add_visible(out, field, strlen(field));
	size_t length = out->length - start;
	const char *added = out->data + start;
	if (memchr(added, '"', length) || memchr(added, ',', length) || memchr(added, ';', length))
		quote_from(out, start);
}

static void add_list(struct text *out, const struct cell *cell)
{
	SCOPED(text_free) struct text array = { 0 };
	json_add_strings(&array, cell->list, cell->count);
	add_field(out, array.data);
}

static void add_line(struct row_printer *printer, const struct cell *cells)
{
	struct text *out = &printer->pending;
	const char *separator = "";
	for (size_t i = 0; i < printer->column_count; i++) {
		const struct column *column = &printer->columns[i];
		if (column->show == SHOW_TABLE)
			continue;
		text_add(out, separator);
		separator = ",";
		if (!cells)
			text_add(out, column->name);
		else if (!cells[i].known)
			continue;
		else if (column_holds_text(column))
			add_field(out, cells[i].text);
		else if (column->type == COL_LIST)
			add_list(out, &cells[i]);
		else
			cell_add_number(out, column, &cells[i]);
	}
	text_add_char(out, '\n');
}

static void csv_begin(struct row_printer *printer)
{
	add_line(printer, NULL);
}

const struct row_format csv_format = { .name = "csv", .begin = csv_begin, .row = add_line };
