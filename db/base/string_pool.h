// Strings stored once each, end to end, and named by their offset. Offset 0 is "". A zeroed
// pool is empty. Adding may move the bytes: keep offsets, not pointers.
#pragma once

#include "db/base/map.h"
#include "db/base/vec.h"

struct string_pool {
	vec_u8 bytes;
	struct map offsets; // by hash
};

// `text` holds no NUL within `length`, and does not point into the pool.
uint32_t string_pool_add_bytes(struct string_pool *pool, const char *text, size_t length);

// NULL counts as "".
static inline uint32_t string_pool_add(struct string_pool *pool, const char *text)
{
	return text ? string_pool_add_bytes(pool, text, strlen(text)) : 0;
}

static inline const char *string_pool_get(const struct string_pool *pool, uint32_t offset)
{
	return offset ? (const char *)pool->bytes.items + offset : "";
}

void string_pool_free(struct string_pool *pool);
