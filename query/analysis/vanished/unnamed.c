#include "query/analysis/vanished/unnamed.h"

#include "db/base/limits.h"
#include "query/analysis/vanished/missing_source.h"

static void add_root(struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	doubts_add_definition(
	        doubts, row,
	        (struct vanishing){ GROUND_UNNAMED, definition->source, definition->first_line });
}

static void add_macro(struct doubts *doubts, uint32_t name)
{
	ROWS_EACH (link, &doubts->map->named, name)
		if (doubts->map->definitions[link->row].kind == DEFINITION_MACRO)
			add_root(doubts, link->row);
}

static bool head_mentions(const struct outline_map *map, const struct definition *definition,
                          const struct map *names)
{
	const struct mention *mentions = index_mention_span(map->index, definition->mentions);
	for (uint32_t i = 0; i < definition->mentions.count; i++)
		if ((definition->kind != DEFINITION_FUNCTION ||
		     (mentions[i].flags & MENTION_TYPE)) &&
		    map_get(names, mentions[i].name) != NONE)
			return true;
	return false;
}

// Adds the names of what uses one of `macros` in its head. A macro on a line of its own is read as
// a definition without a name, and belongs to the next.
static void add_users(const struct outline_map *map, struct map *macros, struct map *functions)
{
	uint32_t count = index_definition_count(map->index);
	for (uint32_t row = 0; row < count; row++) {
		const struct definition *user = &map->definitions[row];
		if (map_get(macros, user->name) == NONE && !head_mentions(map, user, macros))
			continue;
		user += !user->name && user->kind == DEFINITION_VARIABLE && row + 1 < count;
		if (user->name)
			map_put(user->kind == DEFINITION_MACRO ? macros : functions, user->name, 0);
	}
}

// The names of the functions that an attribute makes constructors or destructors of the program.
static struct map find_constructors(const struct outline_map *map)
{
	SCOPED(map_free) struct map macros = { 0 };
	struct map functions = { 0 };
	for (uint32_t row = 0; row < index_definition_count(map->index); row++) {
		const struct definition *definition = &map->definitions[row];
		if (definition->name && (definition->flags & DEFINITION_RUNS_ANYWAY))
			map_put(definition->kind == DEFINITION_MACRO ? &macros : &functions,
			        definition->name, 0);
	}
	for (size_t known = 0, pass = 0; known < macros.count && pass < LIMIT_SOURCE_NESTING;
	     pass++) {
		known = macros.count;
		add_users(map, &macros, &functions);
	}
	return functions;
}

static bool is_still_registered(const struct outline_map *map, uint32_t definition)
{
	ROWS_EACH (link, &map->functions, definition) {
		struct span bodies = index_function(map->index, link->row)->bodies;
		if (!bodies.count ||
		    !(index_body(map->index, *index_function_body(map->index, bodies.first))
		              ->flags &
		      (BODY_CONSTRUCTOR | BODY_DESTRUCTOR)))
			return false;
	}
	return row_lists_has(&map->functions, definition);
}

// In C, that can only be a local variable in a file that some body includes.
static bool is_initialised_by_code(const struct doubts *doubts, const struct definition *variable)
{
	if (variable->kind != DEFINITION_VARIABLE ||
	    index_source(doubts->index, variable->source)->language != LANGUAGE_C)
		return false;
	const struct mention *mentions = index_mention_span(doubts->index, variable->mentions);
	for (uint32_t i = 0; doubts->builds->all_c && i < variable->mentions.count; i++)
		if ((mentions[i].flags & MENTION_CALL) &&
		    name_is_kind(doubts->map, mentions[i].name, DEFINITION_FUNCTION))
			return true;
	return !doubts->builds->all_c;
}

// LLVM runs what it can of a program's start-up while it compiles, and that leaves no pseudo-probe.
static void add_start_up(struct doubts *doubts)
{
	SCOPED(map_free) struct map constructors = find_constructors(doubts->map);
	doubts->keeps_probes = false;
	for (uint32_t row = 0; row < index_definition_count(doubts->index); row++) {
		const struct definition *definition = &doubts->map->definitions[row];
		bool is_constructor = definition->kind == DEFINITION_FUNCTION &&
		                      map_get(&constructors, definition->name) != NONE &&
		                      !is_still_registered(doubts->map, row);
		bool is_unknown = (definition->flags & DEFINITION_RUNS_ANYWAY) &&
		                  definition->kind != DEFINITION_MACRO &&
		                  map_get(&constructors, definition->name) == NONE;
		if (is_initialised_by_code(doubts, definition) || is_constructor || is_unknown)
			add_root(doubts, row);
	}
	doubts->keeps_probes = doubts->builds->has_pseudo_probes;
}

// Whether something may call it that no name leads from.
static bool runs_unnamed(const struct doubts *doubts, uint32_t row)
{
	const struct definition *definition = &doubts->map->definitions[row];
	bool is_free_operator = (definition->flags & DEFINITION_IMPLICIT) &&
	                        !name_is_kind(doubts->map, definition->scope, DEFINITION_CLASS);
	bool is_nameless = (definition->flags & DEFINITION_GENERATED) &&
	                   !row_lists_has(&doubts->map->functions, row);
	// The harness calls a test from code that the compiler writes.
	bool is_test = (definition->flags & DEFINITION_TEST) &&
	               definition->kind == DEFINITION_FUNCTION && !definition->scope &&
	               definition->arity == 1 && row_lists_has(&doubts->map->functions, row);
	return is_test || is_free_operator || is_nameless;
}

void doubts_add_unnamed(struct doubts *doubts)
{
	const struct index *index = doubts->index;
	add_start_up(doubts);
	for (uint32_t row = 0; row < index_definition_count(index); row++)
		if (runs_unnamed(doubts, row))
			add_root(doubts, row);
	doubts_add_library_calls(doubts);
	doubts_spread(doubts);
	// C spells every call, even of a function whose name a macro makes.
	if (doubts->builds->all_c && !doubts->met_vanished_call)
		return;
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
