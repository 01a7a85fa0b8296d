#include "indexer/binary/dwarf/line_program.h"

#include "db/io/path.h"

#include <dwarf.h>

enum { MD5_SIZE = 16, LNCT_LLVM_SOURCE = 0x2001 };

static void add_file(struct line_program *program, const char *name, uint64_t directory,
                     struct source_origin origin)
{
	VEC_PUSH(&program->files,
	         (struct line_file){ name, (uint32_t)directory, *name ? NONE : 0, origin });
}

// Before DWARF 5, directory 0 and file 0 are implied.
static void read_old_lists(struct cursor *header, struct line_program *program)
{
	VEC_PUSH(&program->directories, program->compiled_in);
	for (const char *name; *(name = cursor_string(header));)
		VEC_PUSH(&program->directories, name);
	add_file(program, "", 0, (struct source_origin){ 0 });
	for (const char *name; *(name = cursor_string(header));) {
		add_file(program, name, cursor_uleb(header), (struct source_origin){ 0 });
		(void)cursor_uleb(header); // time
		(void)cursor_uleb(header); // size
	}
}

static const char *read_string(struct cursor *header, uint64_t form, const struct dwarf_file *file,
                               const struct encoding *encoding)
{
	if (form == DW_FORM_string)
		return cursor_string(header);
	if (form != DW_FORM_line_strp && form != DW_FORM_strp) {
		(void)form_read(header, form, encoding);
		return "";
	}
	struct cursor strings =
	        file->sections[form == DW_FORM_strp ? SECTION_STR : SECTION_LINE_STR];
	cursor_skip(&strings, cursor_uint(header, encoding->offset_size));
	return cursor_string(&strings);
}

static void read_list(struct cursor *header, const struct dwarf_file *file, bool of_files,
                      struct line_program *program)
{
	unsigned field_count = cursor_u8(header);
	struct cursor fields = *header;
	for (unsigned i = 0; i < 2 * field_count; i++)
		(void)cursor_uleb(header);
	uint64_t count = cursor_uleb(header);
	header->overrun |= count > cursor_left(header);
	for (; count && !header->overrun; count--) {
		struct cursor field = fields;
		const char *name = "";
		uint64_t directory = 0;
		struct source_origin origin = { 0 };
		for (unsigned i = 0; i < field_count; i++) {
			uint64_t content = cursor_uleb(&field), form = cursor_uleb(&field);
			if (content == DW_LNCT_path)
				name = read_string(header, form, file, &program->encoding);
			else if (content == DW_LNCT_directory_index)
				directory = form_read(header, form, &program->encoding);
			else if (content == DW_LNCT_MD5 && form == DW_FORM_data16)
				origin.md5 = cursor_bytes(header, MD5_SIZE);
			else if (content == LNCT_LLVM_SOURCE)
				origin.text = read_string(header, form, file, &program->encoding);
			else
				(void)form_read(header, form, &program->encoding);
		}
		if (of_files)
			add_file(program, name, directory, origin);
		else
			VEC_PUSH(&program->directories, name);
	}
}

// Distributions build with -ffile-prefix-map=TOP=., which makes TOP/src/a.c read as if it were
// below the compiler's directory. A build that gives the compiler absolute paths, as CMake does,
// shows in the name of the unit. "./a.c" is also how makefiles spell a file beside them, so it
// counts only from a directory that is named as builds are.
static bool takes_dot_for_top(const char *compiled_in, const char *unit_name)
{
	if (!unit_name || !starts_with(unit_name, "./") || !starts_with(compiled_in, "./"))
		return false;
	return strchr(unit_name + 2, '/') || starts_with(compiled_in, "./obj-") ||
	       starts_with(compiled_in, "./build") || starts_with(compiled_in, "./debian/");
}

bool line_program_open(const struct dwarf_file *file, Dwarf_Die *unit, struct source_paths *paths,
                       struct line_program *program)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;
	const char *compiled_in = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
	struct unit_place place = source_paths_place_of(paths, dwarf_dieoffset(unit));
	const char *placed = place.directory;
	compiled_in = placed ? placed : compiled_in;
	*program = (struct line_program){ .paths = paths,
		                          .place = place,
		                          .compiled_in = compiled_in ? compiled_in : "" };
	program->dot_is_top = takes_dot_for_top(
	        program->compiled_in, dwarf_formstring(dwarf_attr(unit, DW_AT_name, &attribute)));
	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return true;
	struct encoding *encoding = &program->encoding;
	struct cursor header = file->sections[SECTION_LINE];
	cursor_skip(&header, offset);
	encoding->offset_size = cursor_enter_unit(&header);
	encoding->version = cursor_u16(&header);
	if (encoding->version >= 5) {
		encoding->address_size = cursor_u8(&header);
		cursor_skip(&header, 1); // segment selector size
	}
	uint64_t header_size = cursor_uint(&header, encoding->offset_size);
	struct cursor code = header;
	cursor_skip(&code, header_size);
	program->instruction_size = cursor_u8(&header);
	cursor_skip(&header, encoding->version >= 4); // operations in a bundle
	program->default_is_statement = cursor_u8(&header);
	program->line_base = (int8_t)cursor_u8(&header);
	program->line_range = cursor_u8(&header);
	program->opcode_base = cursor_u8(&header);
	program->operand_counts = cursor_bytes(&header, program->opcode_base - 1U);
	if (encoding->version < 2 || encoding->version > 5 || !program->line_range)
		return false;
	if (encoding->version >= 5) {
		read_list(&header, file, false, program);
		read_list(&header, file, true, program);
		if (placed && program->directories.count)
			program->directories.items[0] = placed;
	} else {
		read_old_lists(&header, program);
	}
	if (header.overrun || code.overrun)
		return false;
	program->code = cursor_over(code.data + code.position, cursor_left(&code));
	program->code.big_endian = code.big_endian;
	return true;
}

void line_program_free(struct line_program *program)
{
	vec_free(&program->directories);
	vec_free(&program->files);
}

void line_program_join(const struct line_program *program, const char *directory, const char *name,
                       struct text *out)
{
	bool from_top = program->dot_is_top && (starts_with(name, "./") || !strcmp(name, "."));
	path_add_normalised(out, from_top ? NULL : directory, name);
}

uint32_t line_program_intern(const struct line_program *program, const char *path,
                             bool moves_with_build)
{
	if (!program->place.label || strcmp(path, program->place.main_file) != 0)
		return source_paths_add(program->paths, path, moves_with_build);
	SCOPED(free_string) char *labelled = xformat("[%s]/%s", program->place.label, path);
	return source_paths_add(program->paths, labelled, moves_with_build);
}

uint32_t line_program_add_path(struct line_program *program, struct line_file *file)
{
	const vec_string *directories = &program->directories;
	const char *named =
	        file->directory < directories->count ? directories->items[file->directory] : "";
	const char *base = *program->compiled_in || !directories->count ? program->compiled_in
	                                                                : directories->items[0];
	SCOPED(text_free) struct text directory = { 0 };
	SCOPED(text_free) struct text path = { 0 };
	// Directory 0 is the compiler's own, even when a prefix map has made it relative.
	line_program_join(program, file->directory || !*named ? base : NULL, named, &directory);
	line_program_join(program, text_string(&directory), file->name, &path);
	bool relative = file->name[0] != '/' && (!file->directory || named[0] != '/');
	file->path = line_program_intern(program, text_string(&path), relative);
	source_paths_set_origin(program->paths, file->path, file->origin);
	return file->path;
}

struct line_machine {
	struct line_program *program;
	const struct layout *layout;
	struct unit_lines *lines;
	uint64_t address, file, column;
	uint32_t line;
	bool started, is_statement;
	const struct address_range *code; // around the open sequence; NULL if that was discarded
	size_t first_row, first_marker;
};

static void add_marker(struct line_machine *machine, struct line row)
{
	__auto_type markers = &machine->lines->markers;
	if (markers->count == machine->first_marker || VEC_LAST(markers).offset <= row.offset)
		VEC_PUSH(markers, row);
}

static inline void add_row(struct line_machine *machine)
{
	if (UNLIKELY(!machine->started)) {
		machine->started = true;
		machine->code = address_range_find(&machine->layout->code, machine->address);
	}
	const struct address_range *code = machine->code;
	if (!code || machine->address < code->start || machine->address >= code->end)
		return;
	struct line row = {
		.offset = (uint32_t)(machine->address - machine->layout->code_base),
		.file = line_program_path(machine->program, machine->file),
		.line = machine->line,
		.column = (uint16_t)LESSER(machine->column, UINT16_MAX),
	};
	if (machine->lines->keeps_markers && machine->is_statement)
		add_marker(machine, row);
	__auto_type rows = &machine->lines->rows;
	if (rows->count > machine->first_row) {
		struct line *last = &VEC_LAST(rows);
		if (last->offset == row.offset)
			*last = row; // of several rows at one address, the last holds
		if (last->offset >= row.offset ||
		    (last->line == row.line && last->column == row.column &&
		     last->file == row.file))
			return;
	}
	VEC_PUSH(rows, row);
}

static void start_sequence(struct line_machine *machine)
{
	*machine = (struct line_machine){ machine->program,
		                          machine->layout,
		                          machine->lines,
		                          .file = 1,
		                          .line = 1,
		                          .first_row = machine->lines->rows.count,
		                          .first_marker = machine->lines->markers.count,
		                          .is_statement = machine->program->default_is_statement };
}

static void end_sequence(struct line_machine *machine)
{
	struct unit_lines *lines = machine->lines;
	if (machine->code && machine->address > machine->code->start) {
		uint32_t end = (uint32_t)(LESSER(machine->address, machine->code->end) -
		                          machine->layout->code_base);
		while (lines->rows.count > machine->first_row &&
		       VEC_LAST(&lines->rows).offset >= end)
			lines->rows.count--;
		struct span rows = { (uint32_t)machine->first_row,
			             (uint32_t)(lines->rows.count - machine->first_row) };
		struct span markers = { (uint32_t)machine->first_marker,
			                (uint32_t)(lines->markers.count - machine->first_marker) };
		if (rows.count)
			VEC_PUSH(&lines->sequences,
			         (struct line_sequence){ lines->rows.items[rows.first].offset, end,
			                                 rows, markers });
	}
	start_sequence(machine);
}

static void run_extended(struct line_machine *machine, struct cursor *code)
{
	uint64_t size = cursor_uleb(code);
	struct cursor operands = *code;
	cursor_skip(code, size);
	uint8_t opcode = size ? cursor_u8(&operands) : 0;
	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address && size >= 2 && size <= 9)
		machine->address = cursor_uint(&operands, size - 1);
}

static inline void run_standard(struct line_machine *machine, struct cursor *code, uint8_t opcode)
{
	const struct line_program *program = machine->program;
	switch (opcode) {
	case 0:
		run_extended(machine, code);
		break;
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		machine->address += cursor_small_uleb(code) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		machine->line += (uint32_t)cursor_sleb(code);
		break;
	case DW_LNS_set_file:
		machine->file = cursor_small_uleb(code);
		break;
	case DW_LNS_set_column:
		machine->column = cursor_small_uleb(code);
		break;
	case DW_LNS_negate_stmt:
		machine->is_statement = !machine->is_statement;
		break;
	case DW_LNS_const_add_pc:
		machine->address +=
		        (uint64_t)((255U - program->opcode_base) / program->line_range) *
		        program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		machine->address += cursor_u16(code);
		break;
	default:
		for (unsigned left = program->operand_counts[opcode - 1]; left; left--)
			(void)cursor_uleb(code);
	}
}

bool line_program_run(struct line_program *program, const struct layout *layout,
                      struct unit_lines *lines)
{
	struct line_machine machine = { program, layout, lines };
	struct cursor code = program->code;
	if (!code.size)
		return true;
	// What each special opcode adds, worked out once: a division costs more than the rest of a
	// row.
	struct {
		uint32_t address, line;
	} steps[UINT8_MAX + 1];
	for (unsigned special = 0; special < COUNT_OF(steps); special++) {
		steps[special].address = special / program->line_range * program->instruction_size;
		steps[special].line = (uint32_t)program->line_base + special % program->line_range;
	}
	VEC_RESERVE(&lines->rows, code.size / 3);
	start_sequence(&machine);
	while (cursor_left(&code)) {
		uint8_t opcode = cursor_u8(&code);
		if (opcode < program->opcode_base) {
			run_standard(&machine, &code, opcode);
			continue;
		}
		unsigned special = (unsigned)opcode - program->opcode_base;
		machine.address += steps[special].address;
		machine.line += steps[special].line;
		add_row(&machine);
	}
	return !code.overrun;
}
