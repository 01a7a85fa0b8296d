// gcc places a function of C at its prototype, if that came from a precompiled header.
#include "db/base/row_lists.h"
#include "db/names/symbol_name.h"
#include "indexer/binary/functions/index_builder.h"
#include "indexer/binary/source/definition_finder.h"

static bool stands_at_prototype(struct definition_finder *finder,
                                const struct declaration *declaration)
{
	return declaration->name &&
	       definition_finder_at(finder, declaration->file, declaration->line,
	                            DEFINITION_PROTOTYPE) &&
	       !definition_finder_at(finder, declaration->file, declaration->line,
	                             DEFINITION_FUNCTION);
}

// Of the functions of that name, the one that holds `code`, else one in the unit's own file.
static const struct definition *choose_definition(const struct index_tables *tables,
                                                  const struct row_lists *named, uint32_t name,
                                                  uint32_t unit_file, const struct line *code)
{
	const struct definition *chosen = NULL;
	ROWS_EACH (link, named, name) {
		const struct definition *definition = &tables->definitions.items[link->row];
		if (definition->source >= tables->files.count)
			continue;
		if (code && code->file == definition->source &&
		    code->line >= definition->first_line && code->line <= definition->last_line)
			return definition;
		if (definition->source == unit_file || (!chosen && !unit_file))
			chosen = definition;
	}
	return chosen;
}

static void list_by_name(const struct index_tables *tables, struct row_lists *named)
{
	for (uint32_t row = 0; row < tables->definitions.count; row++)
		if (tables->definitions.items[row].kind == DEFINITION_FUNCTION)
			row_lists_add(named, tables->definitions.items[row].name, row);
}

void builder_leave_prototypes(struct index_builder *builder)
{
	const struct index_tables *tables = builder->tables;
	SCOPED(definition_finder_free) struct definition_finder finder = { tables };
	SCOPED(row_lists_free) struct row_lists named = { 0 };
	VEC_EACH (scan, &builder->units.scans) {
		if (!unit_is_gcc(scan) || !(unit_is_c(scan) || scan->link_time_optimised))
			continue;
		SCOPED(free_pointer)
		const struct line **code = xcalloc(scan->declarations.count, sizeof *code);
		VEC_EACH (subprogram, &scan->subprograms)
			if (subprogram->ranges.count)
				code[subprogram->declaration] = units_line_at(
				        tables,
				        scan->ranges.items[subprogram->ranges.first].offset);
		for (size_t row = 0; row < scan->declarations.count; row++) {
			struct declaration *declaration = &scan->declarations.items[row];
			if (!stands_at_prototype(&finder, declaration))
				continue;
			if (!named.links.count)
				list_by_name(tables, &named);
			const struct definition *definition = choose_definition(
			        tables, &named, name_short_hash(declaration->name), scan->file,
			        code[row]);
			if (definition) {
				declaration->file = definition->source;
				declaration->line = definition->first_line;
			}
		}
	}
}
