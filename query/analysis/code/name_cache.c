#include "query/analysis/code/name_cache.h"

#include "db/system/workers.h"
#include "db/tables/index_search.h"

enum { NAMES_PER_TASK = 256 };

uint32_t name_cache_want(struct name_cache *cache, uint32_t function)
{
	uint32_t row = map_intern(&cache->rows, function, (uint32_t)cache->names.count);
	if (row == cache->names.count)
		VEC_PUSH(&cache->names, (struct cached_name){ NULL, function });
	return row;
}

static void demangle_some(void *context, size_t task, unsigned worker)
{
	struct name_cache *cache = context;
	SCOPED(text_free) struct text text = { 0 };
	size_t first = cache->filled + task * NAMES_PER_TASK;
	for (size_t row = first; row < LESSER(first + NAMES_PER_TASK, cache->names.count); row++) {
		struct cached_name *name = &cache->names.items[row];
		text_truncate(&text, 0);
		index_add_function_name(cache->index, name->function, &text);
		name->text = arena_substring(&cache->arenas.items[worker], text_string(&text),
		                             text.length);
	}
}

void name_cache_fill(struct name_cache *cache)
{
	while (cache->arenas.count < workers_limit())
		VEC_PUSH(&cache->arenas, (struct arena){ 0 });
	size_t wanted = cache->names.count - cache->filled;
	workers_run((wanted + NAMES_PER_TASK - 1) / NAMES_PER_TASK, demangle_some, cache);
	cache->filled = cache->names.count;
}

const char *name_cache_get(struct name_cache *cache, uint32_t function)
{
	uint32_t row = name_cache_want(cache, function);
	if (row >= cache->filled)
		name_cache_fill(cache);
	return cache->names.items[row].text;
}

void name_cache_free(struct name_cache *cache)
{
	VEC_EACH (arena, &cache->arenas)
		arena_free(arena);
	vec_free(&cache->arenas);
	vec_free(&cache->names);
	map_free(&cache->rows);
}
