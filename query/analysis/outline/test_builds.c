#include "query/analysis/outline/test_builds.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"

// The compiler writes the `main` of a test harness, and places it in the root of the crate.
static bool is_written_main(const struct outline_map *map, uint32_t function)
{
	uint32_t main = name_short_hash("main"), row = map->definition_of[function];
	uint32_t file = index_function(map->index, function)->file;
	return file && file < index_source_count(map->index) &&
	       (row == NONE || map->definitions[row].name != main);
}

static const char *path_of(const struct index *index, uint32_t source)
{
	return index_string(index, index_source(index, source)->path);
}

static void add_crate(const struct index *index, uint32_t root, struct bitmap *sources)
{
	const char *path = path_of(index, root);
	size_t directory_length = (size_t)(path_name(path) - path);
	for (uint32_t row = 0; row < sources->size; row++)
		if (!strncmp(path_of(index, row), path, directory_length))
			bitmap_add(sources, row);
}

struct bitmap sources_built_with_tests(const struct outline_map *map)
{
	struct bitmap sources = bitmap_new(index_source_count(map->index));
	for (uint32_t row = 0; row < index_definition_count(map->index); row++)
		if ((map->definitions[row].flags & DEFINITION_TEST) &&
		    row_lists_has(&map->functions, row))
			bitmap_add(&sources, map->definitions[row].source);
	SCOPED(vec_free) vec_u32 mains = { 0 };
	index_functions_hashed(map->index, name_short_hash("main"), &mains);
	VEC_EACH (function, &mains)
		if (is_written_main(map, *function))
			add_crate(map->index, index_function(map->index, *function)->file,
			          &sources);
	return sources;
}
