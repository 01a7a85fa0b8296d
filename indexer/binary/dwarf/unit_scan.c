#include "indexer/binary/dwarf/unit_scan.h"

#include "db/base/limits.h"
#include "db/io/path.h"
#include "indexer/binary/dwarf/declarations.h"
#include "indexer/binary/naming/toolchain.h"

#include <dwarf.h>

// Many DIEs can name one long list of ranges. No compiler comes near this many for each byte.
enum { RANGES_PER_BYTE = 4, RANGES_FOR_ANY_UNIT = 1 << 16 };

// Gives back the room that a VEC did not use.
#define TRIM(vec)                                                                                  \
	((vec)->items = xrealloc_array((vec)->items, (vec)->capacity = (vec)->count,               \
	                               sizeof *(vec)->items))

// A subprogram or a copy whose children are still to come.
struct open_die {
	uint32_t die_depth;
	uint32_t subprogram;
	uint32_t first_copy; // in `open_copies`, of a subprogram
	uint16_t copy_depth; // 0 for a subprogram
};

struct tree_reader {
	struct unit_reader *unit;
	VEC(struct open_die) open;
	// Subprograms nest, so each one's copies wait here until it ends, to be stored side by
	// side.
	VEC(struct scanned_copy) open_copies;
	address_range_list extents;
	size_t ranges_read;
};

bool unit_is_assembly(const struct unit_scan *scan)
{
	return scan->language == DW_LANG_Mips_Assembler;
}

bool unit_is_c(const struct unit_scan *scan)
{
	enum { C_17 = 0x2c };
	return scan->language == DW_LANG_C || scan->language == DW_LANG_C89 ||
	       scan->language == DW_LANG_C99 || scan->language == DW_LANG_C11 ||
	       scan->language == C_17;
}

bool unit_is_go(const struct unit_scan *scan)
{
	return scan->language == DW_LANG_Go;
}

bool unit_is_gcc(const struct unit_scan *scan)
{
	return starts_with(scan->producer, "GNU");
}

// gcc and Go list their options. clang describes calls only when it optimises.
bool unit_is_unoptimised(const struct unit_scan *scan)
{
	if (scan->language == DW_LANG_Go)
		return strstr(scan->producer, "-N -l") != NULL;
	if (!unit_is_gcc(scan))
		return strstr(scan->producer, "clang version") && !scan->lists_calls &&
		       scan->code.count && !scan->fault && !scan->lines_only &&
		       scan->dwarf_version >= 4;
	const char *level = NULL;
	for (const char *at = scan->producer; (at = strstr(at, " -O")); at++)
		level = at + strlen(" -O");
	return level ? *level == '0' : strstr(scan->producer, " -g") != NULL;
}

bool unit_is_rust(const struct unit_scan *scan)
{
	return scan->language == DW_LANG_Rust;
}

static void read_extents(struct tree_reader *tree, struct die *die)
{
	size_t budget = RANGES_FOR_ANY_UNIT + RANGES_PER_BYTE * tree->unit->walk.bytes.size;
	tree->extents.count = 0;
	if (tree->ranges_read > budget ||
	    !range_lists_read(&tree->unit->ranges, die, &tree->extents))
		unit_scan_fail(tree->unit->scan, FAULT_DAMAGED);
	tree->ranges_read += tree->extents.count;
}

// Stores the extents that lie in code. The others are what linkers leave of discarded code.
static struct span store_extents(struct tree_reader *tree)
{
	const struct layout *layout = tree->unit->scanner->layout;
	struct unit_scan *scan = tree->unit->scan;
	uint32_t first = (uint32_t)scan->ranges.count;
	VEC_EACH (extent, &tree->extents) {
		const struct address_range *code = address_range_find(&layout->code, extent->start);
		if (code)
			VEC_PUSH(&scan->ranges,
			         (struct code_range){ (uint32_t)(extent->start - layout->code_base),
			                              (uint32_t)(LESSER(extent->end, code->end) -
			                                         extent->start) });
	}
	return (struct span){ first, (uint32_t)scan->ranges.count - first };
}

// Under LTO, gcc also repeats the prototype of each function that a call leaves the binary for.
static bool is_declaration(struct die *die)
{
	Dwarf_Die origin;
	return die_number(die, FIELD_DECLARATION) ||
	       (die_has(die, FIELD_ORIGIN) && !die_has(die, FIELD_INLINE) &&
	        dwarf_hasattr(&die->handle, DW_AT_abstract_origin) && die_origin(die, &origin) &&
	        dwarf_hasattr(&origin, DW_AT_declaration));
}

static void open_subprogram(struct tree_reader *tree, struct die *die)
{
	struct unit_scan *scan = tree->unit->scan;
	struct open_die open = { die->depth, NONE, (uint32_t)tree->open_copies.count };
	scan->lists_calls |= die_has(die, FIELD_ALL_CALLS);
	bool had_code = die_has(die, FIELD_LOW_PC) || die_has(die, FIELD_RANGES);
	// A definition without code is all that gcc leaves of a function it merged with another.
	if (had_code || (unit_is_gcc(scan) && !is_declaration(die))) {
		read_extents(tree, die);
		struct subprogram subprogram = { declaration_of(tree->unit, die),
			                         store_extents(tree) };
		subprogram.discarded = had_code && !subprogram.ranges.count;
		subprogram.said_inlined = die_number(die, FIELD_INLINE) & DW_INL_inlined;
		open.subprogram = (uint32_t)scan->subprograms.count;
		VEC_PUSH(&scan->subprograms, subprogram);
	} else if (!die_number(die, FIELD_DECLARATION) && die_has(die, FIELD_DECL_LINE)) {
		// LLVM keeps such a definition for the sake of its static variables or its types.
		(void)declaration_of(tree->unit, die);
	}
	VEC_PUSH(&tree->open, open);
}

static void open_copy(struct tree_reader *tree, struct die *die)
{
	struct unit_scan *scan = tree->unit->scan;
	if (!tree->open.count || VEC_LAST(&tree->open).copy_depth == LIMIT_INLINE_DEPTH) {
		unit_scan_fail(scan, FAULT_DAMAGED);
		return;
	}
	struct open_die open = VEC_LAST(&tree->open);
	if (open.subprogram == NONE)
		return;
	open.die_depth = die->depth;
	open.copy_depth++;
	VEC_PUSH(&tree->open, open);
	struct scanned_copy copy = {
		.declaration = declaration_of(tree->unit, die),
		.line = die_number(die, FIELD_CALL_LINE),
		.column = (uint16_t)LESSER(die_number(die, FIELD_CALL_COLUMN), UINT16_MAX),
		.depth = open.copy_depth,
		.entry = NONE,
	};
	scan->declarations.items[copy.declaration].flags |= DECLARED_WITH_COPIES;
	if (die_has(die, FIELD_CALL_FILE))
		copy.file = line_program_path(&tree->unit->context.files,
		                              die_number(die, FIELD_CALL_FILE));
	// In a discarded function gold leaves small offsets, which can look like real addresses.
	if (scan->subprograms.items[open.subprogram].ranges.count) {
		read_extents(tree, die);
		for (size_t i = 1; i < tree->extents.count; i++)
			if (tree->extents.items[i].start < tree->extents.items[i - 1].start)
				VEC_SORT(&tree->extents, compare_address_ranges);
		copy.ranges = store_extents(tree);
		const struct layout *layout = tree->unit->scanner->layout;
		uint64_t entry = range_lists_entry(&tree->unit->ranges, die);
		if (entry && address_range_find(&layout->code, entry))
			copy.entry = (uint32_t)(entry - layout->code_base);
	}
	VEC_PUSH(&tree->open_copies, copy);
}

static void close_down_to(struct tree_reader *tree, uint32_t depth)
{
	struct unit_scan *scan = tree->unit->scan;
	while (tree->open.count && VEC_LAST(&tree->open).die_depth >= depth) {
		const struct open_die *open = &tree->open.items[--tree->open.count];
		if (open->copy_depth || open->subprogram == NONE)
			continue;
		size_t count = tree->open_copies.count - open->first_copy;
		scan->subprograms.items[open->subprogram].copies =
		        (struct span){ (uint32_t)scan->copies.count, (uint32_t)count };
		VEC_APPEND(&scan->copies, tree->open_copies.items + open->first_copy, count);
		tree->open_copies.count = open->first_copy;
	}
}

static void read_unit_ranges(struct unit_reader *reader, Dwarf_Die *unit)
{
	struct tree_reader tree = { reader };
	struct die die;
	if (reader->walk.bytes.overrun || !die_read(&reader->walk, unit, &die)) {
		reader->walk.bytes.overrun = true;
		return;
	}
	range_lists_begin(reader->scanner->file, &reader->walk.encoding, &die, &reader->ranges);
	read_extents(&tree, &die);
	reader->scan->code = store_extents(&tree);
	vec_free(&tree.extents);
}

static void read_tree(struct unit_reader *reader)
{
	struct tree_reader tree = { reader };
	// Room for the densest real units, since growing would copy them several times.
	size_t likely_copies = reader->walk.bytes.size / 32;
	VEC_RESERVE(&reader->scan->copies, likely_copies);
	VEC_RESERVE(&reader->scan->ranges, 2 * likely_copies);
	struct die die;
	for (uint32_t lowest; die_walk_next(&reader->walk, &die, &lowest);) {
		close_down_to(&tree, lowest);
		if (die.tag == DW_TAG_subprogram)
			open_subprogram(&tree, &die);
		else
			open_copy(&tree, &die);
	}
	close_down_to(&tree, 0);
	if (reader->walk.bytes.overrun)
		unit_scan_fail(reader->scan, FAULT_DAMAGED);
	vec_free(&tree.open);
	vec_free(&tree.open_copies);
	vec_free(&tree.extents);
}

static const char *unit_string(Dwarf_Die *unit, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(unit, name, &attribute));
}

// Moves the reader on to the unit's split part, if it has one. Returns the DIE that it is then at.
static Dwarf_Die *enter_split_part(struct unit_reader *reader, Dwarf_Die *unit)
{
	struct unit_scan *scan = reader->scan;
	struct split_unit *split = &reader->scanner->split;
	scan->split_file = unit_string(unit, DW_AT_dwo_name);
	if (!scan->split_file)
		scan->split_file = unit_string(unit, DW_AT_GNU_dwo_name);
	if (!scan->split_file || reader->walk.bytes.overrun)
		return unit;
	if (!split_unit_open(reader->scanner->split_places, unit, scan->split_file,
	                     reader->context.files.compiled_in, split)) {
		unit_scan_fail(scan, FAULT_NO_SPLIT_FILE);
		return unit;
	}
	range_lists_enter_split(split->file, unit, &reader->ranges);
	die_walk_free(&reader->walk);
	die_walk_begin(&reader->walk, &split->die, false);
	return &split->die;
}

// A program can have more split files than a process may keep open.
static void leave_split_part(struct unit_reader *reader)
{
	struct unit_scan *scan = reader->scan;
	scan->producer = arena_string(&scan->arena, scan->producer);
	VEC_EACH (declaration, &scan->declarations) {
		if (declaration->key.text)
			declaration->key.text = arena_string(&scan->arena, declaration->key.text);
		if (declaration->name)
			declaration->name = arena_string(&scan->arena, declaration->name);
	}
	split_unit_close(&reader->scanner->split);
}

static void list_header_directories(const struct line_program *program, struct unit_scan *scan)
{
	SCOPED(text_free) struct text path = { 0 };
	for (size_t i = 1; i < program->directories.count; i++) {
		text_truncate(&path, 0);
		line_program_join(program, program->compiled_in, program->directories.items[i],
		                  &path);
		text_add_char(&path, '/');
		if (!toolchain_has_path(path.data))
			VEC_PUSH(&scan->header_directories,
			         arena_substring(&scan->arena, path.data, path.length - 1));
	}
}

static void describe_unit(struct unit_reader *reader, Dwarf_Die *tree)
{
	struct unit_scan *scan = reader->scan;
	const char *producer = unit_string(tree, DW_AT_producer),
	           *name = unit_string(tree, DW_AT_name);
	scan->dwarf_version = reader->walk.encoding.version;
	scan->producer = producer ? producer : "";
	scan->compiled_in = reader->context.files.compiled_in;
	scan->language = reader->context.language = (uint32_t)GREATER(dwarf_srclang(tree), 0);
	scan->link_time_optimised = name && !strcmp(name, "<artificial>"); // gcc's
	// A unit of Go is named after its package, and has no main file.
	if (!name || scan->link_time_optimised || unit_is_go(scan))
		return;
	SCOPED(text_free) struct text path = { 0 };
	line_program_join(&reader->context.files, scan->compiled_in, name, &path);
	const char *codegen_unit = strstr(text_string(&path), "/@/"); // rustc's
	if (codegen_unit)
		text_truncate(&path, (size_t)(codegen_unit - path.data));
	scan->file = line_program_intern(&reader->context.files, text_string(&path), true);
	if (!unit_is_rust(scan))
		list_header_directories(&reader->context.files, scan);
}

// With line tables only, LLVM gives a function nothing but a name, and no DIE at all unless
// something is inlined in it.
static bool has_lines_only(const struct unit_scan *scan)
{
	if (unit_is_assembly(scan) || unit_is_gcc(scan) || unit_is_go(scan) || scan->fault)
		return false;
	VEC_EACH (declaration, &scan->declarations)
		if (!declaration->file && !(declaration->flags & DECLARED_ARTIFICIAL) &&
		    declaration->name &&
		    (declaration->key.text == declaration->name ||
		     (declaration->flags & DECLARED_BY_NAME)))
			return true;
	return scan->code.count && !scan->subprograms.count;
}

void unit_scan_run(struct scanner *scanner, struct unit_scan *scan)
{
	Dwarf_Die unit;
	scan->compiled_in = scan->producer = "";
	if (!scanner->dwarf || !dwarf_offdie(scanner->dwarf, scan->offset, &unit)) {
		unit_scan_fail(scan, FAULT_DAMAGED);
		return;
	}
	struct unit_reader reader = { scanner, scan };
	struct line_program *program = &reader.context.files;
	if (!line_program_open(scanner->file, &unit, scanner->paths, program))
		unit_scan_fail(scan, FAULT_DAMAGED);
	scan->md5 = program->files.count ? program->files.items[0].origin.md5 : NULL;
	die_walk_begin(&reader.walk, &unit, false);
	read_unit_ranges(&reader, &unit);
	describe_unit(&reader, enter_split_part(&reader, &unit));
	scan->lines.keeps_markers =
	        starts_with(scan->producer, "GNU") && !starts_with(scan->producer, "GNU AS");
	if (!line_program_run(program, scanner->layout, &scan->lines))
		unit_scan_fail(scan, FAULT_DAMAGED);
	dwarf_file_release(scanner->file, program->code.data, program->code.size);
	read_tree(&reader);
	scan->lines_only = has_lines_only(scan);
	TRIM(&scan->copies);
	TRIM(&scan->ranges);
	TRIM(&scan->lines.rows);
	if (scanner->split.dwarf)
		leave_split_part(&reader);
	dwarf_file_release(scanner->file, reader.walk.bytes.data, reader.walk.bytes.size);
	die_walk_free(&reader.walk);
	unit_context_free(&reader.context);
	map_free(&reader.known);
}

void unit_scan_free(struct unit_scan *scan)
{
	vec_free(&scan->declarations);
	vec_free(&scan->header_directories);
	vec_free(&scan->subprograms);
	vec_free(&scan->copies);
	vec_free(&scan->ranges);
	vec_free(&scan->lines.rows);
	vec_free(&scan->lines.markers);
	vec_free(&scan->lines.sequences);
	arena_free(&scan->arena);
}
