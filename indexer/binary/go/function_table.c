#include "indexer/binary/go/function_table.h"

#include "db/base/limits.h"
#include "db/io/path.h"
#include "indexer/binary/go/runtime_tables.h"

#include <dwarf.h>

// Which of a function's tables give its inlined calls: the call at each address, and the calls.
enum { PCDATA_INLINE_INDEX = 2, FUNCDATA_INLINE_TREE = 3 };

// Many functions can name one long table. No compiler comes near this many rows for each byte.
enum { ROWS_PER_BYTE = 16 };

// A value that holds from `start`, an offset in its function, to `end`. -1 is none.
struct stretch {
	uint64_t start;
	uint32_t end;
	int32_t value;
};

typedef VEC(struct stretch) stretch_list;

struct inlined_call {
	uint32_t name, start_line;
	uint32_t call_offset; // of an instruction that has the caller's place
	uint32_t first_child, next_sibling, parent;
	VEC(struct code_range) ranges;
};

struct go_reader {
	struct go_tables tables;
	const struct layout *layout;
	struct source_paths *paths;
	struct unit_scan *scan;
	struct map declarations, file_ids; // by the offset of the name
	uint64_t rows_left;
	// Of the function that is being read:
	uint32_t offset, size, first_file;
	stretch_list files, lines, inlined;
	VEC(struct inlined_call) calls;
};

static struct cursor part_at(struct cursor part, uint64_t offset)
{
	cursor_skip(&part, offset);
	return part;
}

static bool spend_row(struct go_reader *reader)
{
	if (!reader->rows_left)
		reader->scan->fault = FAULT_DAMAGED;
	else
		reader->rows_left--;
	return !reader->scan->fault;
}

// Each step is a zigzag change of the value, and then the length that it holds for.
static void read_stretches(struct go_reader *reader, uint32_t table, stretch_list *stretches)
{
	struct cursor bytes = part_at(reader->tables.pc_values, table);
	uint32_t value = UINT32_MAX;
	stretches->count = 0;
	for (uint64_t start = 0; table && start < reader->size && spend_row(reader);) {
		uint32_t change = (uint32_t)cursor_uleb(&bytes);
		if (!change && stretches->count)
			return;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		uint64_t end =
		        start + (uint64_t)(uint32_t)cursor_uleb(&bytes) * reader->tables.pc_step;
		if (bytes.overrun) {
			reader->scan->fault = FAULT_DAMAGED;
			return;
		}
		if (end > start)
			VEC_PUSH(stretches,
			         (struct stretch){ start, (uint32_t)LESSER(end, reader->size),
			                           (int32_t)value });
		start = end;
	}
}

static int32_t value_at(const stretch_list *stretches, uint32_t offset)
{
	size_t count = ROWS_UP_TO(stretches, offset);
	return count && offset < stretches->items[count - 1].end ? stretches->items[count - 1].value
	                                                         : -1;
}

static const char *take_string(struct go_reader *reader, struct cursor part, uint32_t offset)
{
	struct cursor bytes = part_at(part, offset);
	bytes.size = LESSER(bytes.size, bytes.position + LIMIT_NAME_BYTES);
	const char *text = cursor_string(&bytes);
	if (bytes.overrun || !*text) {
		reader->scan->fault = FAULT_DAMAGED;
		return "?";
	}
	return text;
}

static uint32_t file_at(struct go_reader *reader, uint32_t offset)
{
	int32_t number = value_at(&reader->files, offset);
	struct cursor bytes = part_at(reader->tables.unit_files,
	                              4 * ((uint64_t)reader->first_file + (uint32_t)number));
	uint32_t name = cursor_u32(&bytes);
	if (number < 0 || bytes.overrun || name == NONE)
		return 0;
	uint32_t id = map_get(&reader->file_ids, name);
	if (id != NONE)
		return id;
	SCOPED(text_free) struct text path = { 0 };
	path_add_normalised(&path, NULL, take_string(reader, reader->tables.file_names, name));
	id = source_paths_add(reader->paths, text_string(&path), true);
	map_put(&reader->file_ids, name, id);
	return id;
}

static uint32_t line_at(const struct go_reader *reader, uint32_t offset)
{
	return (uint32_t)GREATER(value_at(&reader->lines, offset), 0);
}

static uint32_t declare(struct go_reader *reader, uint32_t name, uint32_t start_line)
{
	struct unit_scan *scan = reader->scan;
	uint32_t row = map_intern(&reader->declarations, name, (uint32_t)scan->declarations.count);
	if (row == scan->declarations.count) {
		const char *text = take_string(reader, reader->tables.names, name);
		VEC_PUSH(&scan->declarations, (struct declaration){ .key = linkage_of_name(text),
		                                                    .name = text,
		                                                    .line = start_line,
		                                                    .flags = DECLARED_EXTERNAL,
		                                                    .function = NONE });
	}
	return row;
}

static void add_lines(struct go_reader *reader)
{
	struct unit_lines *lines = &reader->scan->lines;
	uint32_t first = (uint32_t)lines->rows.count;
	const struct stretch *files = reader->files.items;
	size_t file = 0;
	VEC_EACH (line, &reader->lines)
		for (uint32_t at = (uint32_t)line->start; at < line->end;) {
			VEC_PUSH(&lines->rows,
			         (struct line){ reader->offset + at, file_at(reader, at),
			                        line_at(reader, at) });
			while (file < reader->files.count && files[file].end <= at)
				file++;
			at = file < reader->files.count ? files[file].end : line->end;
		}
	struct span rows = { first, (uint32_t)lines->rows.count - first };
	if (rows.count)
		VEC_PUSH(&lines->sequences,
		         (struct line_sequence){ reader->offset, reader->offset + reader->size,
		                                 rows });
}

static struct inlined_call take_call(const struct go_reader *reader, struct cursor *tree)
{
	struct inlined_call call = { .first_child = NONE, .next_sibling = NONE };
	cursor_skip(tree, reader->tables.has_start_lines ? 4 : 12);
	call.name = cursor_u32(tree);
	call.call_offset = cursor_u32(tree);
	call.start_line = reader->tables.has_start_lines ? cursor_u32(tree) : 0;
	call.parent = (uint32_t)value_at(&reader->inlined, call.call_offset);
	return call;
}

// The tree does not give its length. It reaches to the last call that has code, as callers come
// first.
static void read_calls(struct go_reader *reader, uint32_t tree_offset)
{
	struct cursor tree =
	        elf_file_at(reader->tables.file, reader->tables.function_data + tree_offset);
	tree.big_endian = reader->tables.file->big_endian;
	VEC_EACH (stretch, &reader->inlined)
		while (stretch->value >= 0 && reader->calls.count <= (uint32_t)stretch->value) {
			struct inlined_call call = take_call(reader, &tree);
			if (tree_offset == NONE || tree.overrun ||
			    call.call_offset >= reader->size || !spend_row(reader) ||
			    (call.parent != NONE && call.parent >= reader->calls.count)) {
				reader->scan->fault = FAULT_DAMAGED;
				return;
			}
			VEC_PUSH(&reader->calls, call);
		}
	VEC_EACH (stretch, &reader->inlined)
		for (uint32_t row = (uint32_t)stretch->value;
		     row < reader->calls.count && spend_row(reader);
		     row = reader->calls.items[row].parent) {
			__auto_type ranges = &reader->calls.items[row].ranges;
			struct code_range range = { reader->offset + (uint32_t)stretch->start,
				                    stretch->end - (uint32_t)stretch->start };
			if (ranges->count &&
			    VEC_LAST(ranges).offset + VEC_LAST(ranges).size == range.offset)
				VEC_LAST(ranges).size += range.size;
			else
				VEC_PUSH(ranges, range);
		}
}

static void add_copy(struct go_reader *reader, const struct inlined_call *call, uint32_t depth)
{
	struct unit_scan *scan = reader->scan;
	if (depth > LIMIT_INLINE_DEPTH)
		scan->fault = FAULT_DAMAGED;
	struct scanned_copy copy = { .declaration = declare(reader, call->name, call->start_line),
		                     .ranges = { (uint32_t)scan->ranges.count,
		                                 (uint32_t)call->ranges.count },
		                     .file = file_at(reader, call->call_offset),
		                     .line = line_at(reader, call->call_offset),
		                     .entry = NONE,
		                     .depth = (uint16_t)depth };
	scan->declarations.items[copy.declaration].flags |= DECLARED_WITH_COPIES;
	VEC_PUSH(&scan->copies, copy);
	VEC_APPEND(&scan->ranges, call->ranges.items, call->ranges.count);
}

// Each copy comes before those that are inlined in it.
static void add_copies(struct go_reader *reader)
{
	struct inlined_call *calls = reader->calls.items;
	uint32_t row = NONE;
	for (uint32_t later = (uint32_t)reader->calls.count; later--;) {
		uint32_t *first = calls[later].parent == NONE
		                          ? &row
		                          : &calls[calls[later].parent].first_child;
		calls[later].next_sibling = *first;
		*first = later;
	}
	for (uint32_t depth = 1; row != NONE && !reader->scan->fault;) {
		add_copy(reader, &calls[row], depth);
		if (calls[row].first_child != NONE) {
			row = calls[row].first_child;
			depth++;
			continue;
		}
		for (; calls[row].next_sibling == NONE && calls[row].parent != NONE; depth--)
			row = calls[row].parent;
		row = calls[row].next_sibling;
	}
	VEC_EACH (call, &reader->calls)
		vec_free(&call->ranges);
	reader->calls.count = 0;
}

static uint32_t entry_of(struct cursor list, uint32_t count, uint32_t number, uint32_t absent)
{
	cursor_skip(&list, 4ULL * number);
	return number < count ? cursor_u32(&list) : absent;
}

// `record` is a `_func` of the runtime's.
static void read_function(struct go_reader *reader, struct cursor record)
{
	struct unit_scan *scan = reader->scan;
	cursor_skip(&record, 4);
	uint32_t name = cursor_u32(&record);
	cursor_skip(&record, 12);
	uint32_t files = cursor_u32(&record), lines = cursor_u32(&record),
	         pcdata_count = cursor_u32(&record);
	reader->first_file = cursor_u32(&record);
	uint32_t start_line = reader->tables.has_start_lines ? cursor_u32(&record) : 0;
	cursor_skip(&record, 3);
	uint32_t funcdata_count = cursor_u8(&record);
	uint32_t inlined = entry_of(record, pcdata_count, PCDATA_INLINE_INDEX, 0);
	cursor_skip(&record, 4ULL * pcdata_count);
	if (record.overrun)
		scan->fault = FAULT_DAMAGED;
	read_stretches(reader, lines, &reader->lines);
	// What has no lines is C, or a marker of the linker's.
	if (!reader->lines.count)
		return;
	reader->size = VEC_LAST(&reader->lines).end; // without the padding that follows
	read_stretches(reader, files, &reader->files);
	read_stretches(reader, inlined, &reader->inlined);
	add_lines(reader);
	struct subprogram subprogram = { declare(reader, name, start_line),
		                         { (uint32_t)scan->ranges.count, 1 },
		                         { (uint32_t)scan->copies.count } };
	VEC_PUSH(&scan->ranges, (struct code_range){ reader->offset, reader->size });
	read_calls(reader, entry_of(record, funcdata_count, FUNCDATA_INLINE_TREE, NONE));
	add_copies(reader);
	subprogram.copies.count = (uint32_t)scan->copies.count - subprogram.copies.first;
	VEC_PUSH(&scan->subprograms, subprogram);
}

bool go_function_table_read(const struct elf_file *file, const struct layout *layout,
                            struct source_paths *paths, struct unit_scan *scan)
{
	struct go_reader reader = { .layout = layout, .paths = paths, .scan = scan };
	if (!go_tables_find(file, &reader.tables))
		return false;
	reader.rows_left = ROWS_PER_BYTE * (uint64_t)reader.tables.names.size;
	scan->language = DW_LANG_Go;
	scan->producer = "Go";
	scan->compiled_in = "";
	// Pairs of offsets, of the code and of its record. One more offset of code ends the last.
	struct cursor list = reader.tables.functions;
	uint64_t start = reader.tables.text + cursor_u32(&list);
	for (uint64_t i = 0; i < reader.tables.function_count && !scan->fault; i++) {
		struct cursor record = part_at(reader.tables.functions, cursor_u32(&list));
		uint64_t end = reader.tables.text + cursor_u32(&list);
		const struct address_range *code = address_range_find(&layout->code, start);
		if (list.overrun || end < start)
			scan->fault = FAULT_DAMAGED;
		else if (code) {
			reader.offset = (uint32_t)(start - layout->code_base);
			reader.size = (uint32_t)(LESSER(end, code->end) - start);
			read_function(&reader, record);
		}
		start = end;
	}
	map_free(&reader.declarations);
	map_free(&reader.file_ids);
	vec_free(&reader.files);
	vec_free(&reader.lines);
	vec_free(&reader.inlined);
	vec_free(&reader.calls);
	return true;
}
