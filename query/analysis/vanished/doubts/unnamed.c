#include "query/analysis/vanished/doubts/unnamed.h"

#include "query/analysis/vanished/doubts/missing_source.h"

static void add_macro(struct doubts *doubts, uint32_t name)
{
	ROWS_EACH (link, &doubts->map->named, name)
		if (doubts->map->definitions[link->row].kind == DEFINITION_MACRO)
			doubts_add_root(doubts, link->row);
}

// Whether something may call it that no name leads from.
static bool runs_unnamed(const struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	bool is_free_operator = (definition->flags & DEFINITION_IMPLICIT) &&
	                        !name_is_kind(doubts->map, definition->scope, DEFINITION_CLASS);
	bool is_nameless = (definition->flags & DEFINITION_GENERATED) &&
	                   !row_lists_has(&doubts->map->functions, row);
	// The harness calls a test from code that the compiler writes. One that passes whatever
	// happens at run time leaves no record.
	bool is_test = (definition->flags & DEFINITION_TEST) &&
	               definition->kind == DEFINITION_FUNCTION && !definition->scope &&
	               definition->arity == 1;
	return is_test || is_free_operator || is_nameless;
}

// Whether it is likely to be used in text that was not read, if it is in none that was.
static bool shows_use(const struct outline_map *map, uint32_t row)
{
	const struct definition *definition = &map->definitions[row];
	const struct source_facts *source = index_source(map->index, definition->source);
	if (source->language != LANGUAGE_C || (source->flags & SOURCE_TOOLCHAIN))
		return false;
	if (definition->kind == DEFINITION_MACRO)
		return (definition->flags & DEFINITION_HOOK) && definition->mentions.count;
	if (definition->kind != DEFINITION_FUNCTION || (definition->flags & DEFINITION_IMPLICIT) ||
	    definition_is_generated(map, definition))
		return false;
	ROWS_EACH (link, &map->functions, row)
		if (index_function(map->index, link->row)->copies.count ||
		    (index_function(map->index, link->row)->flags & FUNCTION_INLINED))
			return true;
	return false;
}

// A macro from the command line or from a library's header may call what no source mentions.
static void add_unmentioned(struct doubts *doubts)
{
	const struct outline_map *map = doubts->map;
	SCOPED(map_free) struct map mentioned = { 0 }; // by the names that matter
	SCOPED(vec_free) vec_u32 rows = { 0 };
	for (uint32_t row = 0; row < index_definition_count(map->index); row++)
		if (shows_use(map, row)) {
			VEC_PUSH(&rows, row);
			map_put(&mentioned, map->definitions[row].name, false);
		}
	for (uint32_t row = 0; rows.count && row < index_mention_count(map->index); row++)
		if (!map_get(&mentioned, index_mention(map->index, row)->name))
			map_put(&mentioned, index_mention(map->index, row)->name, true);
	VEC_EACH (row, &rows)
		if (!map_get(&mentioned, map->definitions[*row].name))
			doubts_add_root(doubts, *row);
}

void doubts_add_unnamed(struct doubts *doubts)
{
	const struct index *index = doubts->index;
	doubts_add_start_up(doubts);
	doubts_follow_start_up(doubts);
	for (uint32_t row = 0; row < index_definition_count(index); row++)
		if (runs_unnamed(doubts, row))
			doubts_add_root(doubts, row);
	add_unmentioned(doubts);
	doubts_add_library_calls(doubts);
	doubts_follow_tasks(doubts);
}

void doubts_add_generated(struct doubts *doubts)
{
	const struct index *index = doubts->index;
	for (uint32_t row = 0; row < index_function_count(index); row++) {
		const struct function *function = index_function(index, row);
		uint32_t definition = doubts->map->definition_of[row];
		bool is_generated = definition == NONE ||
		                    (definition_is_generated(
		                             doubts->map, &doubts->map->definitions[definition]) &&
		                     !function_has_name(doubts->map, row,
		                                        doubts->map->definitions[definition].name));
		if (is_generated && map_get(&doubts->map->generators, row) == NONE &&
		    function->file && !source_is_missing(index, function->file))
			doubts_add_function(doubts, row,
			                    (struct vanishing){ GROUND_UNNAMED, function->file,
			                                        function->line });
		// Such a macro may write more than the function.
		if (is_generated && definition != NONE &&
		    !(doubts->map->definitions[definition].flags & DEFINITION_GENERATED))
			add_macro(doubts, doubts->map->definitions[definition].name);
		// The compiler reaches a thread-local variable through this wrapper.
		if (starts_with(index_string(index, function->symbol), "_ZTW"))
			doubts_add_function(doubts, row, (struct vanishing){ GROUND_UNNAMED });
	}
}
