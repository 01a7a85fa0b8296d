// XXH3_128bits_update() with the widest vectors, for hashing gigabytes.
#pragma once

#include "db/base/compiler.h"

// `state` is an XXH3_state_t. Call it only if hash_wide_is_usable().
void hash_update_wide(void *state, const void *bytes, size_t size);

static inline bool hash_wide_is_usable(void)
{
#ifdef __x86_64__
	return __builtin_cpu_supports("avx2");
#else
	return true;
#endif
}
