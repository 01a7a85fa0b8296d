#include "indexer/binary/source/jumping_macros.h"

#include "db/base/row_lists.h"

// Returns the names of all macros, each with whether it holds a jump or uses a macro that does.
static struct map find_macros(const struct index_tables *tables)
{
	struct map macros = { 0 };
	SCOPED(row_lists_free) struct row_lists users = { 0 };
	SCOPED(vec_free) vec_u32 jumping = { 0 };
	VEC_EACH (macro, &tables->definitions) {
		if (macro->kind != DEFINITION_MACRO)
			continue;
		map_put(&macros, macro->name, false);
		for (uint32_t i = 0; i < macro->mentions.count; i++) {
			const struct mention *mention =
			        &tables->mentions.items[macro->mentions.first + i];
			if ((mention->flags & (MENTION_JUMP | MENTION_THROW)) == MENTION_JUMP)
				VEC_PUSH(&jumping, macro->name);
			else if (mention->name)
				row_lists_add(&users, mention->name, macro->name);
		}
	}
	while (jumping.count) {
		uint32_t name = jumping.items[--jumping.count];
		if (map_get(&macros, name))
			continue;
		map_put(&macros, name, true);
		ROWS_EACH (link, &users, name)
			VEC_PUSH(&jumping, link->row);
	}
	return macros;
}

// Marks the statements that hold a part of the line, and have all of `flags`.
static void mark_line(struct statement *rows, uint32_t count, uint32_t line, uint32_t flags)
{
	uint32_t first = first_row_on(rows, count, line);
	for (uint32_t row = first == NONE ? 0 : first; row < count && rows[row].line <= line; row++)
		if ((rows[row].flags & flags) == flags)
			rows[row].flags |= STATEMENT_MAY_JUMP;
}

void jumping_macros_mark(struct index_tables *tables)
{
	SCOPED(map_free) struct map macros = find_macros(tables);
	VEC_EACH (function, &tables->definitions) {
		struct span rows = tables->sources.items[function->source].statements;
		if (function->kind > DEFINITION_CLOSURE || !rows.count)
			continue;
		for (uint32_t i = 0; i < function->mentions.count; i++) {
			const struct mention *use =
			        &tables->mentions.items[function->mentions.first + i];
			uint32_t jumps = map_get(&macros, use->name);
			// One that was not read may hold anything.
			if (jumps == NONE ? use->flags & MENTION_MACRO : jumps)
				mark_line(tables->statements.items + rows.first, rows.count,
				          use->line, jumps == NONE ? STATEMENT_MACRO : 0);
		}
	}
}
