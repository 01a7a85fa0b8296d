// rules.mk compiles this file with AVX2 on x86-64, where the library has only SSE2 and half the
// speed. Nothing else may be put here.
#define XXH_INLINE_ALL
#include "db/io/hash_wide.h"

#include <xxhash.h>

void hash_update_wide(void *state, const void *bytes, size_t size)
{
	(void)XXH3_128bits_update(state, bytes, size);
}
