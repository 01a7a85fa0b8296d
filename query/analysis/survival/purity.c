#include "query/analysis/survival/purity.h"

#include "db/io/path.h"

static bool has_assertions(const struct index *index)
{
	for (uint32_t row = 0; row < index_call_count(index); row++)
		if (starts_with(index_string(index, index_call(index, row)->import),
		                "__assert_fail"))
			return true;
	return false;
}

static void add_neighbours(const struct index *index, uint32_t source, struct bitmap *sources)
{
	const char *own = index_string(index, index_source(index, source)->path);
	size_t length = (size_t)(path_name(own) - own);
	for (uint32_t row = 0; row < index_source_count(index); row++)
		if (!strncmp(own, index_string(index, index_source(index, row)->path), length))
			bitmap_add(sources, row);
}

struct bitmap sources_without_purity(const struct index *index)
{
	struct bitmap sources = bitmap_new(index_source_count(index));
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *macro = index_definition(index, row);
		if (macro->kind != DEFINITION_MACRO || !(macro->flags & DEFINITION_PURE) ||
		    bitmap_has(&sources, macro->source))
			continue;
		if (!has_assertions(index))
			break;
		add_neighbours(index, macro->source, &sources);
	}
	return sources;
}

bool function_is_declared_pure(const struct outline_map *map, const struct bitmap *without_purity,
                               uint32_t function)
{
	uint32_t row = map->definition_of[function];
	if (row == NONE || bitmap_has(without_purity, map->definitions[row].source))
		return false;
	const struct definition *own = &map->definitions[row];
	if ((own->flags & DEFINITION_PURE) || !name_has_flag(map, own->name, DEFINITION_PURE))
		return own->flags & DEFINITION_PURE;
	ROWS_EACH (link, &map->named, own->name) {
		const struct definition *head = &map->definitions[link->row];
		if (head->kind == DEFINITION_PROTOTYPE && (head->flags & DEFINITION_PURE) &&
		    (!head->scope || head->scope == own->scope))
			return true;
	}
	return false;
}
