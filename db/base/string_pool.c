#include "db/base/string_pool.h"

uint32_t string_pool_add_bytes(struct string_pool *pool, const char *text, size_t length)
{
	if (!length)
		return 0;
	if (!pool->bytes.count)
		VEC_PUSH(&pool->bytes, 0);
	if (pool->bytes.count + length >= NONE)
		out_of_memory();
	uint32_t fresh = (uint32_t)pool->bytes.count;
	// Two strings of one hash take neighbouring keys.
	for (uint64_t key = hash_bytes(text, length);; key++) {
		uint32_t offset = map_intern(&pool->offsets, key, fresh);
		if (offset == fresh)
			break;
		const char *known = string_pool_get(pool, offset);
		if (!strncmp(known, text, length) && !known[length])
			return offset;
	}
	VEC_APPEND(&pool->bytes, text, length);
	VEC_PUSH(&pool->bytes, 0);
	return fresh;
}

void string_pool_free(struct string_pool *pool)
{
	vec_free(&pool->bytes);
	map_free(&pool->offsets);
}
