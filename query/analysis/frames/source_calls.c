#include "query/analysis/frames/source_calls.h"

#include "db/names/symbol_name.h"

#include <ctype.h>

void source_calls_init(struct source_calls *calls, const struct index *index)
{
	outline_map_init(&calls->map, index);
	step_cache_init(&calls->steps, &calls->map);
	instances_init(&calls->instances, index);
}

void source_calls_free(struct source_calls *calls)
{
	if (!calls->map.index)
		return;
	instances_free(&calls->instances);
	step_cache_free(&calls->steps);
	outline_map_free(&calls->map);
	*calls = (struct source_calls){ 0 };
}

static bool has_word(const char *name, uint32_t hash)
{
	while (*name) {
		size_t length = 0;
		while (isalnum((unsigned char)name[length]) || name[length] == '_')
			length++;
		if (length && (uint32_t)hash_bytes(name, length) == hash)
			return true;
		name += length ? length : 1;
	}
	return false;
}

static void find_definitions(const struct outline_map *map, struct call_end end, vec_u32 *rows)
{
	if (end.function != NONE && map->definition_of[end.function] != NONE) {
		VEC_PUSH(rows, map->definition_of[end.function]);
		return;
	}
	ROWS_EACH(link, &map->named, name_short_hash(end.name))
	{
		const struct definition *definition = &map->definitions[link->row];
		if (definition->kind == DEFINITION_FUNCTION &&
		    (!definition->scope || !strstr(end.name, "::") ||
		     has_word(end.name, definition->scope)))
			VEC_PUSH(rows, link->row);
	}
}

bool source_calls_know(const struct source_calls *calls, struct call_end end)
{
	SCOPED(vec_free) vec_u32 rows = { 0 };
	find_definitions(&calls->map, end, &rows);
	return rows.count;
}

static bool is_constructor(const struct outline_map *map, struct call_end end)
{
	SCOPED(vec_free) vec_u32 rows = { 0 };
	find_definitions(map, end, &rows);
	return rows.count &&
	       map->definitions[rows.items[0]].name == map->definitions[rows.items[0]].scope;
}

// `Type::name(...)` is not a call of another type's member. The scope may also be a namespace, an
// alias or a parameter, which tell nothing.
static bool names_another_member(const struct outline_map *map, const struct step *step,
                                 struct call_end callee)
{
	if (!step->scope || !strstr(callee.name, "::") || has_word(callee.name, step->scope))
		return false;
	ROWS_EACH(link, &map->named, step->name)
	if (map->definitions[link->row].scope == step->scope)
		return true;
	return false;
}

// Whether the code shows that the step calls a namesake.
static bool is_spoken_for(const struct outline_map *map, struct children children,
                          const struct step *step)
{
	uint32_t matches = 0;
	children = children_near(children, step);
	for (uint32_t i = 0; i < children.count; i++)
		matches += child_matches(map, &children.items[i], step);
	return matches && matches >= step->repeats;
}

uint32_t source_calls_find(struct source_calls *calls, struct call_end caller,
                           struct call_end callee, const char **path)
{
	const struct outline_map *map = &calls->map;
	if (callee.function == NONE && !source_calls_know(calls, callee))
		return 0;
	struct children children = { 0 };
	if (caller.function != NONE) {
		struct instance sample = instance_sample(&calls->instances, caller.function);
		if (sample.host != NONE)
			children = instance_children(&calls->instances, sample);
	}
	uint32_t name = name_short_hash(callee.name);
	// A declaration or a `return { ... }` calls a constructor, and names only its type.
	bool constructs = is_constructor(map, callee);
	SCOPED(vec_free) vec_u32 callers = { 0 };
	find_definitions(map, caller, &callers);
	VEC_EACH (row, &callers) {
		struct steps steps = steps_expand(&calls->steps, *row);
		for (uint32_t i = 0; i < steps.count; i++) {
			const struct step *step = &steps.items[i];
			if (step->name != name ||
			    !(constructs || step->flags & MENTION_CALL ||
			      step->flags & STEP_IN_MACRO) ||
			    names_another_member(map, step, callee) ||
			    is_spoken_for(map, children, step))
				continue;
			*path = index_string(
			        map->index,
			        index_source(map->index, map->definitions[*row].source)->path);
			return step->macro_line;
		}
	}
	return 0;
}
