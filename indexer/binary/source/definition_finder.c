#include "indexer/binary/source/definition_finder.h"

#include "db/base/search.h"

struct placed_definition {
	uint64_t place; // its source and first line
	const struct definition *definition;
	uint32_t furthest_line; // that it or an earlier definition of its source reaches
};

static void sort_definitions(struct definition_finder *finder)
{
	VEC_EACH (definition, &finder->tables->definitions)
		VEC_PUSH(&finder->sorted,
		         (struct placed_definition){
		                 map_key(definition->source, definition->first_line), definition,
		                 definition->last_line });
	VEC_SORT(&finder->sorted, compare_u64);
	for (size_t i = 1; i < finder->sorted.count; i++) {
		struct placed_definition *placed = &finder->sorted.items[i];
		if (placed[-1].definition->source == placed->definition->source)
			placed->furthest_line =
			        GREATER(placed->furthest_line, placed[-1].furthest_line);
	}
}

const struct definition *definition_finder_at(struct definition_finder *finder, uint32_t file,
                                              uint32_t line, uint32_t kind)
{
	if (!finder->sorted.count)
		sort_definitions(finder);
	uint32_t end =
	        keys_below(finder->sorted.items, (uint32_t)finder->sorted.count,
	                   sizeof *finder->sorted.items, sizeof(uint64_t), map_key(file, line) + 1);
	for (; end; end--) {
		const struct placed_definition *placed = &finder->sorted.items[end - 1];
		if (placed->definition->source != file || placed->furthest_line < line)
			break;
		if (placed->definition->last_line >= line &&
		    (kind == NONE || placed->definition->kind == kind))
			return placed->definition;
	}
	return NULL;
}

void definition_finder_free(struct definition_finder *finder)
{
	vec_free(&finder->sorted);
}
