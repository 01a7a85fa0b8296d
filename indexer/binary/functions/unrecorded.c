// rustc and Go's linker keep no record of a function that nothing uses. The source still has it.
#include "db/io/path.h"
#include "db/names/crate_name.h"
#include "db/names/go_name.h"
#include "db/names/symbol_name.h"
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/source/definition_finder.h"

#include <dwarf.h>

struct file_record {
	uint32_t witness; // one of its functions, which tells its crate or package; or NONE
	bool is_root;     // of a crate
	bool is_unclear;  // one of its functions has no line, and may be any of its definitions
};

static bool is_own_code(const struct index_builder *builder, const struct function_draft *draft)
{
	return (draft->language == DW_LANG_Rust || draft->language == DW_LANG_Go) && draft->file &&
	       draft->name && !(draft->flags & FUNCTION_ARTIFICIAL) &&
	       !builder->tables->files.items[draft->file].flags;
}

// A line can hold several functions.
static uint64_t key_of_place(uint32_t file, uint32_t line, uint32_t name)
{
	return hash_combine(map_key(file, line), name);
}

static void survey_records(const struct index_builder *builder, struct file_record *files,
                           bool *is_recorded, struct map *places)
{
	SCOPED(definition_finder_free) struct definition_finder finder = { builder->tables };
	for (size_t file = 0; file < builder->tables->files.count; file++)
		files[file].witness = NONE;
	VEC_EACH (scan, &builder->units.scans)
		files[scan->file].is_root = true;
	VEC_EACH (draft, &builder->functions.drafts) {
		if (!is_own_code(builder, draft))
			continue;
		files[draft->file].is_unclear |= !draft->line;
		map_put(places,
		        key_of_place(draft->file, draft->line, name_short_hash(draft->name)), 0);
		const struct definition *definition = definition_finder_at(
		        &finder, draft->file, draft->line, DEFINITION_FUNCTION);
		if (!definition || (definition->name != name_short_hash(draft->name) &&
		                    definition->first_line != draft->line))
			continue;
		is_recorded[definition - builder->tables->definitions.items] = true;
		// The symbol of a #[no_mangle] function does not name its crate.
		if (files[draft->file].witness == NONE || symbol_is_rust(draft->key.text))
			files[draft->file].witness =
			        (uint32_t)(draft - builder->functions.drafts.items);
	}
}

// A module's path follows its file's: src/a/b.rs and src/a/b/mod.rs are both "a::b::".
static void add_modules(struct text *out, const char *path)
{
	const char *below = path_name(path);
	for (const char *found = path; (found = strstr(found, "/src/")); found++)
		below = found + strlen("/src/");
	while (*below && strcmp(below, "mod.rs") != 0 && strcmp(below, "lib.rs") != 0) {
		size_t length = strcspn(below, "/");
		text_add_bytes(out, below, below[length] ? length : strcspn(below, "."));
		text_add(out, "::");
		below += length + (below[length] == '/');
	}
}

static void add_prefix(struct text *out, const struct index_builder *builder,
                       const struct file_record *file)
{
	const struct function_draft *witness = builder_draft(builder, file->witness);
	const char *path = builder_path(builder, witness->file);
	if (witness->language == DW_LANG_Go) {
		text_add_bytes(out, witness->name, go_name_package_length(witness->name));
		text_add_char(out, '.');
		return;
	}
	SCOPED(text_free) struct text name = { 0 };
	symbol_add_demangled(&name, witness->key.text);
	struct crate_name crate = crate_of_function(text_string(&name), path);
	if (crate.length)
		text_format(out, "%.*s::", (int)crate.length, crate.text);
	if (!file->is_root)
		add_modules(out, path);
}

void builder_add_unrecorded(struct index_builder *builder)
{
	const struct index_tables *tables = builder->tables;
	SCOPED(free_pointer)
	struct file_record *files = xcalloc(tables->files.count, sizeof *files);
	SCOPED(free_pointer)
	bool *is_recorded = xcalloc(tables->definitions.count, sizeof *is_recorded);
	SCOPED(map_free) struct map places = { 0 };
	survey_records(builder, files, is_recorded, &places);
	SCOPED(text_free) struct text name = { 0 };
	for (size_t row = 0; row < tables->definitions.count; row++) {
		const struct definition *definition = &tables->definitions.items[row];
		if (definition->kind != DEFINITION_FUNCTION || !definition->spelling ||
		    is_recorded[row] || definition->source >= tables->files.count ||
		    map_get(&places, key_of_place(definition->source, definition->first_line,
		                                  definition->name)) != NONE)
			continue;
		const struct file_record *file = &files[definition->source];
		if (file->witness == NONE || file->is_unclear)
			continue;
		text_truncate(&name, 0);
		add_prefix(&name, builder, file);
		text_add(&name, string_pool_get(&tables->strings, definition->spelling));
		struct function_draft draft = {
			.key = linkage_of_name(
			        arena_string(&builder->functions.arena, text_string(&name))),
			.file = definition->source,
			.line = definition->first_line,
			.flags = FUNCTION_FROM_SOURCE,
			.last_body = NONE,
			.language = builder_draft(builder, file->witness)->language,
			.shareable = true,
		};
		VEC_PUSH(&builder->functions.drafts, draft);
	}
}
