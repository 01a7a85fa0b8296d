// The readable names of one index's functions, each demangled once.
#pragma once

#include "db/base/arena.h"
#include "db/tables/index.h"

// Set `index`, and zero the rest.
struct name_cache {
	const struct index *index;
	struct map rows; // in `names`, by function
	VEC(struct cached_name {
		const char *text;
		uint32_t function;
	}) names;
	size_t filled;            // how many of `names` have their text
	VEC(struct arena) arenas; // one for each worker
};

// Notes that a name will be asked for, so that name_cache_fill() can make many on all cores.
uint32_t name_cache_want(struct name_cache *cache, uint32_t function);
void name_cache_fill(struct name_cache *cache);

// Valid until the cache is freed.
const char *name_cache_get(struct name_cache *cache, uint32_t function);

void name_cache_free(struct name_cache *cache);
