#include "query/analysis/outline/macro_habits.h"

#include "db/base/limits.h"

static uint32_t habits_of_name(struct map *known, const struct outline_map *map, uint32_t name,
                               unsigned nesting);

static uint32_t habits_of_macro(struct map *known, const struct outline_map *map,
                                const struct definition *macro, unsigned nesting)
{
	if (index_source(map->index, macro->source)->language != LANGUAGE_C)
		return macro->flags & DEFINITION_EVALUATES ? MACRO_REPEATS : 0;
	uint32_t habits =
	        (macro->arity ? MACRO_HAS_PARAMETERS : 0U) | (macro->uses > 1 ? MACRO_REPEATS : 0U);
	const struct mention *mentions = index_mention_span(map->index, macro->mentions);
	for (const struct mention *mention = mentions; mention < mentions + macro->mentions.count;
	     mention++) {
		if ((mention->flags & MENTION_JOINS) &&
		    !name_is_kind(map, mention->name, DEFINITION_MACRO))
			habits |= MACRO_JOINS;
		if (mention->flags & MENTION_PASSES)
			habits |= habits_of_name(known, map, mention->name, nesting + 1) &
			          ~(uint32_t)MACRO_HAS_PARAMETERS;
	}
	return habits;
}

static uint32_t habits_of_name(struct map *known, const struct outline_map *map, uint32_t name,
                               unsigned nesting)
{
	if (!name_is_kind(map, name, DEFINITION_MACRO) || nesting > LIMIT_SOURCE_NESTING)
		return 0;
	uint32_t habits = map_get(known, name);
	if (habits != NONE)
		return habits;
	map_put(known, name, habits = 0);
	ROWS_EACH (link, &map->named, name)
		if (map->definitions[link->row].kind == DEFINITION_MACRO)
			habits |=
			        habits_of_macro(known, map, &map->definitions[link->row], nesting);
	map_put(known, name, habits);
	return habits;
}

uint32_t macro_habits(struct map *known, const struct outline_map *map, uint32_t name)
{
	return habits_of_name(known, map, name, 0);
}
