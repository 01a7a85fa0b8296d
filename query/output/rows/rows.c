#include "query/output/rows/rows.h"

#include "db/base/arena.h"
#include "db/base/note.h"
#include "db/base/vec.h"
#include "query/output/rows/row_format.h"
#include "query/output/text/units.h"

static const struct row_format *const formats[] = { &table_format, &json_format, &jsonl_format,
	                                            &csv_format };

struct held_row {
	const struct cell *cells;
	size_t arrival;
};

struct rows {
	const struct row_format *format;
	struct row_printer printer;
	size_t sort_column; // SIZE_MAX when rows keep their order
	bool descending;
	VEC(struct held_row) held;
	struct arena arena;
};

static const struct row_format *format_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (!strcmp(formats[i]->name, name))
			return formats[i];
	return NULL;
}

bool output_takes_rows(const struct output *output)
{
	return format_named(output->format) != NULL;
}

void cell_add_number(struct text *out, const struct column *column, const struct cell *cell)
{
	if (column->type == COL_BOOL)
		text_add(out, cell->number ? "true" : "false");
	else if (column->type == COL_ADDRESS)
		text_add_address(out, cell->number);
	else if (column->type == COL_PERCENT)
		text_format(out, "%.15g", cell->real);
	else
		text_add_decimal(out, cell->number);
}

static bool is_field(const struct column *column)
{
	return column->show != SHOW_TABLE && column->type != COL_JSON;
}

static struct error *choose_sort(struct rows *rows, const char *sort)
{
	const char *field = sort + (*sort == '+' || *sort == '-');
	SCOPED(text_free) struct text fields = { 0 };
	for (size_t i = 0; i < rows->printer.column_count; i++) {
		const struct column *column = &rows->printer.columns[i];
		if (!is_field(column))
			continue;
		if (!strcmp(column->name, field)) {
			rows->sort_column = i;
			rows->descending = field == sort ? column->type >= COL_COUNT : *sort == '-';
			return NULL;
		}
		text_format(&fields, " %s", column->name);
	}
	return error_hint(error_new(ERR_USAGE, "--sort: these rows have no field '%s'", field),
	                  "Choose from:%s", text_string(&fields));
}

struct error *rows_begin(struct output *output, const struct column *columns, struct rows **rows)
{
	struct rows fresh = { .format = format_named(output->format),
		              .printer = { .output = output, .columns = columns },
		              .sort_column = SIZE_MAX };
	if (!fresh.format)
		return error_hint(
		        error_new(ERR_USAGE, "--format %s does not apply here", output->format),
		        "Choose table, json, jsonl or csv.");
	while (columns[fresh.printer.column_count].name)
		fresh.printer.column_count++;
	if (output->sort)
		TRY(choose_sort(&fresh, output->sort));
	*rows = xmalloc(sizeof fresh);
	**rows = fresh;
	if (fresh.format->begin)
		fresh.format->begin(&(*rows)->printer);
	return NULL;
}

bool rows_full(const struct rows *rows)
{
	const struct output *output = rows->printer.output;
	return rows->printer.printed >= output->limit || output->write_errno;
}

bool rows_want(const struct rows *rows, size_t column)
{
	const struct column *wanted = &rows->printer.columns[column];
	if (column == rows->sort_column)
		return true;
	if (rows->format == &table_format)
		return wanted->show != SHOW_DATA && wanted->type != COL_JSON;
	return wanted->show != SHOW_TABLE;
}

static void print_row(struct rows *rows, const struct cell *cells)
{
	if (rows_full(rows))
		return;
	rows->format->row(&rows->printer, cells);
	rows->printer.printed++;
	if (rows->printer.pending.length >= DRAIN_BYTES)
		output_drain(rows->printer.output, &rows->printer.pending);
}

static struct cell copy_cell(struct arena *arena, const struct column *column, struct cell cell)
{
	if (cell.known && column_holds_text(column)) {
		cell.text = arena_string(arena, cell.text);
	} else if (cell.known && column->type == COL_LIST) {
		const char **list = arena_alloc(arena, cell.count, sizeof *list);
		for (uint32_t i = 0; i < cell.count; i++)
			list[i] = cell.list[i] ? arena_string(arena, cell.list[i]) : NULL;
		cell.list = list;
	}
	return cell;
}

void rows_add(struct rows *rows, const struct cell *cells)
{
	if (rows->sort_column == SIZE_MAX) {
		print_row(rows, cells);
		return;
	}
	struct cell *copies = arena_alloc(&rows->arena, rows->printer.column_count, sizeof *copies);
	for (size_t i = 0; i < rows->printer.column_count; i++)
		if (rows_want(rows, i))
			copies[i] = copy_cell(&rows->arena, &rows->printer.columns[i], cells[i]);
	VEC_PUSH(&rows->held, (struct held_row){ copies, rows->held.count });
}

static int compare_lists(const struct cell *left, const struct cell *right)
{
	for (uint32_t i = 0; i < LESSER(left->count, right->count); i++) {
		int order = strcmp(left->list[i] ? left->list[i] : "",
		                   right->list[i] ? right->list[i] : "");
		if (order)
			return order;
	}
	return COMPARE(left->count, right->count);
}

static int compare_cells(const struct column *column, const struct cell *left,
                         const struct cell *right)
{
	if (column_holds_text(column))
		return strcmp(left->text, right->text);
	if (column->type == COL_LIST)
		return compare_lists(left, right);
	return column->type == COL_PERCENT ? COMPARE(left->real, right->real)
	                                   : COMPARE(left->number, right->number);
}

// Nulls go last either way, and ties keep their order.
static int compare_rows(const void *left_row, const void *right_row, void *argument)
{
	const struct rows *rows = argument;
	const struct held_row *left = left_row, *right = right_row;
	const struct cell *one = &left->cells[rows->sort_column],
	                  *other = &right->cells[rows->sort_column];
	int order = COMPARE(other->known, one->known);
	if (one->known && other->known) {
		const struct column *column = &rows->printer.columns[rows->sort_column];
		order = rows->descending ? compare_cells(column, other, one)
		                         : compare_cells(column, one, other);
	}
	return order ? order : COMPARE(left->arrival, right->arrival);
}

void rows_flush(struct rows *rows)
{
	if (rows->format == &table_format)
		table_flush(&rows->printer);
	output_drain(rows->printer.output, &rows->printer.pending);
	output_flush(rows->printer.output);
}

void rows_end(struct rows *rows, const char *summary)
{
	struct output *output = rows->printer.output;
	if (rows->held.count)
		qsort_r(rows->held.items, rows->held.count, sizeof *rows->held.items, compare_rows,
		        rows);
	VEC_EACH (row, &rows->held)
		print_row(rows, row->cells);
	if (rows->format->end)
		rows->format->end(&rows->printer);
	output_drain(output, &rows->printer.pending);
	output_flush(output);
	if (summary && rows->format == &table_format && !output->write_errno) {
		if (rows->printer.printed == output->limit)
			remark("%s (showing the first %s)", summary,
			       figure_count(output->limit).text);
		else
			remark("%s", summary);
	}
	text_free(&rows->printer.pending);
	vec_free(&rows->held);
	arena_free(&rows->arena);
	free(rows);
}
