// Casts doubt on what a program calls before and after main().
#include "db/base/limits.h"
#include "query/analysis/vanished/doubts/doubts.h"
#include "query/analysis/vanished/doubts/missing_source.h"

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

static void add_with_includes(const struct index *index, uint32_t first, struct bitmap *sources)
{
	SCOPED(vec_free) vec_u32 waiting = { 0 };
	VEC_PUSH(&waiting, first);
	while (waiting.count) {
		uint32_t row = waiting.items[--waiting.count];
		if (row >= sources->size || bitmap_has(sources, row))
			continue;
		bitmap_add(sources, row);
		struct span includes = index_source(index, row)->includes;
		for (uint32_t at = includes.first; at < includes.first + includes.count; at++)
			VEC_PUSH(&waiting, index_include(index, at)->source);
	}
}

// LLVM runs all the initialisers of a unit, or none. These are the sources of the units that have
// no code left for theirs.
static struct bitmap find_evaluated_sources(const struct doubts *doubts)
{
	const struct index *index = doubts->index;
	SCOPED(bitmap_free) struct bitmap with_code = bitmap_new(index_unit_count(index));
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		const struct body *body = index_body(index, row);
		if ((body->flags & BODY_CONSTRUCTOR) &&
		    starts_with(index_string(index, body->symbol), "_GLOBAL__sub_I_"))
			bitmap_add(&with_code, body->unit);
	}
	struct bitmap sources = bitmap_new(index_source_count(index));
	for (uint32_t unit = 0; unit < with_code.size; unit++)
		if (bitmap_has(&doubts->builds->optimised, unit) && !bitmap_has(&with_code, unit))
			add_with_includes(index, index_unit(index, unit)->file, &sources);
	return sources;
}

// C has no initialisers, and macros in headers seldom write any.
static bool may_be_evaluated(const struct doubts *doubts, const struct bitmap *sources,
                             const struct definition *variable)
{
	if (doubts->builds->all_c ||
	    (!(variable->flags & DEFINITION_STATIC) && !bitmap_has(sources, variable->source)))
		return false;
	return variable->flags & DEFINITION_RUNS_ANYWAY
	               ? bitmap_has(&doubts->builds->main_files, variable->source)
	               : (variable->flags & DEFINITION_EVALUATES) != 0;
}

void doubts_add_start_up(struct doubts *doubts)
{
	SCOPED(map_free) struct map constructors = find_constructors(doubts->map);
	SCOPED(bitmap_free)
	struct bitmap evaluated = doubts->start_up == START_UP_EVALUATED
	                                  ? find_evaluated_sources(doubts)
	                                  : (struct bitmap){ 0 };
	for (uint32_t row = 0; row < index_definition_count(doubts->index); row++) {
		const struct definition *definition = &doubts->map->definitions[row];
		bool is_constructor = definition->kind == DEFINITION_FUNCTION &&
		                      map_get(&constructors, definition->name) != NONE &&
		                      !is_still_registered(doubts->map, row);
		bool is_unknown = (definition->flags & DEFINITION_RUNS_ANYWAY) &&
		                  definition->kind != DEFINITION_MACRO &&
		                  map_get(&constructors, definition->name) == NONE;
		bool is_variable = is_initialised_by_code(doubts, definition) || is_unknown;
		if (is_constructor ||
		    (is_variable && (doubts->start_up != START_UP_EVALUATED ||
		                     may_be_evaluated(doubts, &evaluated, definition))))
			doubts_add_root(doubts, row);
	}
}

// Any unit may have had a part in code that says nothing of its source.
static void doubt_without_source(struct doubts *doubts)
{
	const struct index *index = doubts->index;
	struct missing_source missing;
	missing_source_init(&missing, index);
	for (uint32_t unit = 0; unit < index_unit_count(index); unit++)
		missing_source_note(&missing, index, unit, index_unit(index, unit)->file);
	missing_source_cast_doubt(&missing, doubts);
	missing_source_free(&missing);
}

void doubts_follow_start_up(struct doubts *doubts)
{
	if (!doubts->builds->start_up)
		return;
	struct doubts own;
	doubts_init(&own, doubts->survival, doubts->builds);
	own.start_up = doubts->builds->start_up;
	doubts_add_start_up(&own);
	doubts_spread(&own);
	if (own.start_up == START_UP_UNDESCRIBED)
		doubt_without_source(&own);
	for (uint32_t row = 0; row < index_function_count(doubts->index); row++)
		if (own.functions[row].ground)
			doubts_mark(doubts, row, own.functions[row]);
	free(own.functions);
	doubts_free(&own);
}
