// A hash map from 64-bit keys to row numbers. A zeroed one is empty. NONE cannot be stored.
#pragma once

#include "db/base/hash.h"

struct map {
	struct __attribute__((packed, aligned(4))) map_slot {
		uint64_t key;
		uint32_t value; // NONE in a free slot
	} *slots;
	size_t count, capacity;
};

// Makes room for `count` keys in all.
void map_reserve(struct map *map, size_t count);
void map_free(struct map *map);

// The high bits of a product depend on all those of the key. The map has slots.
static inline size_t map_first_slot(const struct map *map, uint64_t key)
{
	return (key ^ key >> 29) * 0x9e3779b97f4a7c15 >> (__builtin_clzll(map->capacity) + 1);
}

// The slot that holds `key`, or the free one where it belongs. The map has slots.
static inline struct map_slot *map_find_slot(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1;
	size_t at = map_first_slot(map, key);
	while (map->slots[at].value != NONE && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

// Asks for the memory that a lookup of `key` will read.
static inline void map_prefetch(const struct map *map, uint64_t key)
{
	if (map->capacity)
		__builtin_prefetch(&map->slots[map_first_slot(map, key)]);
}

// The value of `key`, or NONE.
static inline uint32_t map_get(const struct map *map, uint64_t key)
{
	return map->capacity ? map_find_slot(map, key)->value : NONE;
}

// The value of `key`; a new key is given `fresh`.
static inline uint32_t map_intern(struct map *map, uint64_t key, uint32_t fresh)
{
	if (UNLIKELY(map->count * 4 >= map->capacity * 3))
		map_reserve(map, map->count + 1);
	struct map_slot *slot = map_find_slot(map, key);
	if (slot->value == NONE) {
		*slot = (struct map_slot){ key, fresh };
		map->count++;
	}
	return slot->value;
}

static inline void map_put(struct map *map, uint64_t key, uint32_t value)
{
	if (map_intern(map, key, value) != value)
		map_find_slot(map, key)->value = value;
}

// One key from two 32-bit halves.
static inline uint64_t map_key(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}
