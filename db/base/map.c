#include "db/base/map.h"

#include "db/base/memory.h"

void map_reserve(struct map *map, size_t count)
{
	struct map grown = { .count = map->count, .capacity = GREATER(map->capacity, 16) };
	while (count * 4 > grown.capacity * 3)
		grown.capacity *= 2;
	if (grown.capacity == map->capacity)
		return;
	grown.slots = xmalloc_array(grown.capacity, sizeof *grown.slots);
	memset(grown.slots, 0xff, grown.capacity * sizeof *grown.slots);
	for (size_t i = 0; i < map->capacity; i++)
		if (map->slots[i].value != NONE)
			*map_find_slot(&grown, map->slots[i].key) = map->slots[i];
	free(map->slots);
	*map = grown;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}
