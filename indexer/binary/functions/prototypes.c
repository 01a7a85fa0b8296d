// gcc places a function of C at its prototype, if that came from a precompiled header.
#include "db/base/row_lists.h"
#include "db/names/symbol_name.h"
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/source/definition_finder.h"

// The line table has no row for a definition that an #if left out.
static bool has_lines(const struct index_tables *tables, const struct definition *definition)
{
	VEC_EACH (line, &tables->lines)
		if (line->file == definition->source && line->line >= definition->first_line &&
		    line->line <= definition->last_line)
			return true;
	return false;
}

// Of the functions of that name in other files, the one that was compiled; or NULL. A unit of gcc's
// LTO has no `unit_file`.
static const struct definition *find_definition(struct definition_finder *finder,
                                                const struct row_lists *named, uint32_t unit_file,
                                                const struct declaration *declaration)
{
	const struct index_tables *tables = finder->tables;
	const struct definition *last = NULL;
	unsigned count = 0;
	uint32_t name = name_short_hash(declaration->name);
	ROWS_EACH (link, named, name) {
		last = &tables->definitions.items[link->row];
		count++;
	}
	if (count == 1 && definition_finder_at(finder, declaration->file, declaration->line,
	                                       DEFINITION_PROTOTYPE))
		return last;
	ROWS_EACH (link, named, name) {
		const struct definition *definition = &tables->definitions.items[link->row];
		if (definition->source != declaration->file &&
		    (unit_file ? definition->source == unit_file
		               : declaration->flags & DECLARED_EXTERNAL) &&
		    has_lines(tables, definition))
			return definition;
	}
	return NULL;
}

static void list_by_name(const struct index_tables *tables, struct row_lists *named)
{
	for (uint32_t row = 0; row < tables->definitions.count; row++) {
		const struct definition *definition = &tables->definitions.items[row];
		if (definition->kind == DEFINITION_FUNCTION &&
		    definition->source < tables->files.count)
			row_lists_add(named, definition->name, row);
	}
}

static bool may_stand_at_prototype(struct definition_finder *finder,
                                   const struct declaration *declaration)
{
	return declaration->name && declaration->key.text &&
	       !symbol_is_mangled(declaration->key.text) &&
	       !(declaration->flags & DECLARED_BY_NAME) &&
	       source_was_read(&finder->tables->sources.items[declaration->file]) &&
	       !definition_finder_at(finder, declaration->file, declaration->line,
	                             DEFINITION_FUNCTION);
}

void builder_leave_prototypes(struct index_builder *builder)
{
	SCOPED(definition_finder_free) struct definition_finder finder = { builder->tables };
	SCOPED(row_lists_free) struct row_lists named = { 0 };
	VEC_EACH (scan, &builder->units.scans) {
		if (!unit_is_gcc(scan) || !(unit_is_c(scan) || scan->link_time_optimised))
			continue;
		VEC_EACH (declaration, &scan->declarations) {
			if (!may_stand_at_prototype(&finder, declaration))
				continue;
			if (!named.links.count)
				list_by_name(builder->tables, &named);
			const struct definition *definition =
			        find_definition(&finder, &named, scan->file, declaration);
			if (definition) {
				declaration->file = definition->source;
				declaration->line = definition->first_line;
			}
		}
	}
}
