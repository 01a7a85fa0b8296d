#include "query/cli/function_rows.h"

#include "db/base/note.h"
#include "db/system/workers.h"
#include "db/tables/index_search.h"
#include "query/cli/date_rows.h"
#include "query/output/text/units.h"

// Demangling is most of the cost of a row, so it is done a batch ahead, on all cores.
enum {
	ROWS_PER_TASK = 128,
	TASKS_PER_BATCH = 32,
	ROWS_PER_BLOCK = ROWS_PER_TASK * TASKS_PER_BATCH
};

enum {
	NAME,
	SYMBOL,
	SYMBOLS,
	PATH,
	LINE,
	ADDRESS,
	SIZE,
	XRAY_ID,
	FORM,
	COPIES,
	STATUS,
	EVIDENCE,
	CALLS,
	DOUBT,
	BINARIES,
	TOOLCHAIN,
	REACH,
	WATCHED_SINCE,
	LAST_SEEN,
	DEPENDENCY,
	TEST,
	LOCATION,
	FUNCTION,
	COLUMN_COUNT
};

const char *location_text(struct text *scratch, const char *path, uint32_t line)
{
	if (!path)
		return NULL;
	text_truncate(scratch, 0);
	text_add(scratch, path);
	if (line) {
		text_add_char(scratch, ':');
		text_add_decimal(scratch, line);
	}
	return scratch->data;
}

struct row_block {
	const struct function_list *list;
	size_t first, count;
	struct function_text texts[ROWS_PER_BLOCK];
};

static void describe_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct row_block *block = context;
	for (size_t i = task * ROWS_PER_TASK; i < LESSER((task + 1) * ROWS_PER_TASK, block->count);
	     i++)
		function_list_describe(block->list, &block->list->functions.items[block->first + i],
		                       true, &block->texts[i]);
}

struct row_scratch {
	vec_string symbols, binaries;
	struct text location;
};

static void list_members(const struct function_list *list, const struct listed_function *row,
                         struct row_scratch *scratch)
{
	scratch->symbols.count = scratch->binaries.count = 0;
	SCOPED(map_free) struct map listed = { 0 };
	for (uint32_t i = 0; i < row->members.count; i++) {
		struct member member = list->members.items[row->members.first + i];
		const struct subject *subject = &list->selection->subjects.items[member.subject];
		vec_string_insert(&scratch->binaries, binary_name(subject->entry));
		struct span symbols = index_function(subject->index, member.function)->symbols;
		for (uint32_t j = 0; j < symbols.count; j++) {
			const char *symbol = index_string(
			        subject->index,
			        *index_function_symbol(subject->index, symbols.first + j));
			uint32_t place = (uint32_t)scratch->symbols.count;
			if (row->members.count == 1 ||
			    map_intern(&listed, hash_string(symbol), place) == place)
				VEC_PUSH(&scratch->symbols, symbol);
		}
	}
}

static void add_row(struct rows *rows, const struct function_list *list,
                    const struct listed_function *row, const struct function_text *text,
                    struct dates dates, struct row_scratch *scratch)
{
	const struct function *function = text->function;
	const struct body *body =
	        function->bodies.count
	                ? index_body(text->index,
	                             *index_function_body(text->index, function->bodies.first))
	                : NULL;
	if (rows_want(rows, SYMBOLS) || rows_want(rows, BINARIES))
		list_members(list, row, scratch);
	const char *evidence[4];
	struct figure watched_since, last_seen;
	rows_add(rows,
	         (struct cell[COLUMN_COUNT]){
	                 [NAME] = cell_text(text->name),
	                 [SYMBOL] = cell_text(text->symbol),
	                 [SYMBOLS] = cell_list(scratch->symbols.items, scratch->symbols.count),
	                 [PATH] = cell_text(text->path),
	                 [LINE] = cell_nonzero(function->line),
	                 [ADDRESS] = body ? cell_number(body->address) : CELL_NULL,
	                 [SIZE] = cell_number_if(row->form & FORM_BODY, row->size),
	                 [XRAY_ID] = cell_nonzero(body ? body->xray_id : 0),
	                 [FORM] = cell_text(form_name(row->form)),
	                 [COPIES] = cell_number_if(!row->copies_unknown, row->copies),
	                 [STATUS] = cell_text(status_name(row->verdict.status)),
	                 [EVIDENCE] = cell_list(evidence,
	                                        evidence_names(row->verdict.evidence, evidence)),
	                 [CALLS] = cell_number_if(row->calls_known, row->calls),
	                 [DOUBT] = cell_text(doubt_name(row->verdict.doubt)),
	                 [REACH] = cell_text(rows_want(rows, REACH)
	                                             ? reach_name(reach_of_row(list, row))
	                                             : NULL),
	                 [WATCHED_SINCE] = cell_date(&watched_since, dates.watched_since),
	                 [LAST_SEEN] = cell_date(&last_seen, dates.last_seen),
	                 [BINARIES] = cell_list(scratch->binaries.items, scratch->binaries.count),
	                 [TOOLCHAIN] = cell_number(row->toolchain),
	                 [DEPENDENCY] = cell_number((row->owner_flags & FUNCTION_DEPENDENCY) != 0),
	                 [TEST] = cell_number((row->owner_flags & FUNCTION_TEST) != 0),
	                 [LOCATION] = cell_text(rows_want(rows, LOCATION)
	                                                ? location_text(&scratch->location,
	                                                                text->path, function->line)
	                                                : NULL),
	                 [FUNCTION] = cell_text(text->name),
	         });
}

// `dates` is empty if no column wants them.
static void add_rows(struct rows *rows, const struct function_list *list, const dates_list *dates)
{
	SCOPED(free_pointer) struct row_block *block = xcalloc(1, sizeof *block);
	struct row_scratch scratch = { 0 };
	block->list = list;
	for (; block->first < list->functions.count && !rows_full(rows);
	     block->first += block->count) {
		block->count = LESSER(list->functions.count - block->first, ROWS_PER_BLOCK);
		workers_run((block->count + ROWS_PER_TASK - 1) / ROWS_PER_TASK, describe_task,
		            block);
		for (size_t i = 0; i < block->count; i++)
			add_row(rows, list, &list->functions.items[block->first + i],
			        &block->texts[i], dates_shown(dates, block->first + i), &scratch);
	}
	for (size_t i = 0; i < LESSER(list->functions.count, ROWS_PER_BLOCK); i++)
		function_text_free(&block->texts[i]);
	vec_free(&scratch.symbols);
	vec_free(&scratch.binaries);
	text_free(&scratch.location);
}

struct error *function_rows_print(struct output *output, const struct function_list *list,
                                  unsigned shown, const char *summary)
{
	enum column_show with_status = shown & TABLE_STATUS ? SHOW_IF_KNOWN : SHOW_DATA;
	const struct column columns[COLUMN_COUNT + 1] = {
		[NAME] = { "name", COL_TEXT, SHOW_DATA },
		[SYMBOL] = { "symbol", COL_TEXT, SHOW_DATA },
		[SYMBOLS] = { "symbols", COL_LIST, SHOW_DATA },
		[PATH] = { "file", COL_PATH, SHOW_DATA },
		[LINE] = { "line", COL_ORDINAL, SHOW_DATA },
		[ADDRESS] = { "address", COL_ADDRESS, SHOW_DATA },
		[SIZE] = { "size", COL_BYTES, SHOW_IF_KNOWN },
		[XRAY_ID] = { "xray_id", COL_ORDINAL, SHOW_DATA },
		[FORM] = { "form", COL_WORD, shown & TABLE_FORM ? SHOW_ALWAYS : SHOW_DATA },
		[COPIES] = { "inlined_copies", COL_COUNT,
		             shown & TABLE_COPIES ? SHOW_ALWAYS : SHOW_DATA },
		[STATUS] = { "status", COL_WORD, with_status },
		[EVIDENCE] = { "evidence", COL_LIST, with_status },
		[CALLS] = { "calls", COL_COUNT, with_status },
		[DOUBT] = { "doubt", COL_WORD, SHOW_DATA },
		[REACH] = { "reach", COL_WORD,
		            shown & TABLE_REACH || list->filter->reaches ? SHOW_IF_KNOWN
		                                                         : SHOW_DATA },
		[WATCHED_SINCE] = { "watched_since", COL_WORD, dates_show(list) },
		[LAST_SEEN] = { "last_seen", COL_WORD, dates_show(list) },
		[BINARIES] = { "binaries", COL_LIST, SHOW_DATA },
		[TOOLCHAIN] = { "toolchain", COL_BOOL, SHOW_DATA },
		[DEPENDENCY] = { "dependency", COL_BOOL, SHOW_DATA },
		[TEST] = { "test", COL_BOOL, SHOW_DATA },
		// Last, so that a long name pushes nothing out of line.
		[LOCATION] = { "location", COL_PATH, SHOW_TABLE },
		[FUNCTION] = { "function", COL_TEXT, SHOW_TABLE },
	};
	struct rows *rows;
	TRY(rows_begin(output, columns, &rows));
	if (rows_want(rows, REACH) && list->functions.count)
		function_list_find_reach(list);
	SCOPED(vec_free) dates_list dates = { 0 };
	struct error *err = rows_want(rows, WATCHED_SINCE) || rows_want(rows, LAST_SEEN)
	                            ? date_functions(list, &dates)
	                            : NULL;
	if (!err)
		add_rows(rows, list, &dates);
	rows_end(rows, err ? NULL : summary);
	return err;
}

void add_status_counts(struct text *out, const char *noun, const uint64_t counts[STATUS_COUNT])
{
	uint64_t sum = 0;
	for (enum status status = 0; status < STATUS_COUNT; status++)
		sum += counts[status];
	text_format(out, "%s %s%s", figure_count(sum).text, noun, plural(sum));
	const char *separator = ": ";
	for (enum status status = 0; status < STATUS_COUNT; status++) {
		if (!counts[status])
			continue;
		text_format(out, "%s%s %s", separator, figure_count(counts[status]).text,
		            status_name(status));
		separator = ", ";
	}
}
