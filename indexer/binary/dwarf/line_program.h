// Decodes one unit's line table, DWARF 2 to 5. libdw cannot serve here: it sorts the rows of all
// sequences together, so those of discarded functions, which restart at address 0, end up among
// the rows of real code.
#pragma once

#include "db/base/text.h"
#include "db/records/binary.h"
#include "indexer/binary/dwarf/dwarf_file.h"
#include "indexer/binary/dwarf/form.h"
#include "indexer/binary/elf/layout.h"
#include "indexer/binary/naming/source_paths.h"

// A zeroed one has no files and no rows.
struct line_program {
	struct source_paths *paths;
	struct unit_place place;
	const char *compiled_in;
	bool dot_is_top; // "./" starts from the top of the project, and not from `compiled_in`
	vec_string directories;
	VEC(struct line_file {
		const char *name;
		uint32_t directory;
		uint32_t path; // its id in `paths`, or NONE until it is asked for
		struct source_origin origin;
	}) files;
	struct encoding encoding;
	struct cursor code;
	const uint8_t *operand_counts;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool default_is_statement;
};

// Rows for contiguous code, whose files are ids of source_paths.
struct line_sequence {
	uint32_t start, end; // offsets from `code_base`
	struct span rows, markers;
};

struct unit_lines {
	bool keeps_markers; // set before the program is run
	VEC(struct line) rows, markers;
	VEC(struct line_sequence) sequences;
};

// Reads the header of the table that `unit` names, if any. False at damage; free it either way.
bool line_program_open(const struct dwarf_file *file, Dwarf_Die *unit, struct source_paths *paths,
                       struct line_program *program);
void line_program_free(struct line_program *program);

// As source_paths_add(), with the unit's label if it has one for that path.
uint32_t line_program_intern(const struct line_program *program, const char *path,
                             bool moves_with_build);

// Appends the path that the unit means by `name`, which its debug info gives below `directory`.
void line_program_join(const struct line_program *program, const char *directory, const char *name,
                       struct text *out);

uint32_t line_program_add_path(struct line_program *program, struct line_file *file);

// The id in source_paths for a file number of the unit; 0 if there is no such file.
static inline uint32_t line_program_path(struct line_program *program, uint64_t number)
{
	if (number >= program->files.count)
		return 0;
	struct line_file *file = &program->files.items[number];
	return file->path != NONE ? file->path : line_program_add_path(program, file);
}

// Appends the sequences that lie in real code. False at damage.
bool line_program_run(struct line_program *program, const struct layout *layout,
                      struct unit_lines *lines);
