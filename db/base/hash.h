// Fast hashes, not for identity against an adversary. XXH3's values are stable, so they may
// be stored.
#pragma once

#include "db/base/compiler.h"

#include <string.h>
#include <xxhash.h>

static inline uint64_t hash_bytes(const void *bytes, size_t length)
{
	return XXH3_64bits(bytes, length);
}

static inline uint64_t hash_string(const char *text)
{
	return hash_bytes(text, strlen(text));
}

// Spreads the bits of `value`; no two values give the same result.
static inline uint64_t hash_u64(uint64_t value)
{
	value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
	value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
	return value ^ value >> 32;
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t value)
{
	return hash_u64(hash * 0x9e3779b97f4a7c15 + value + 1);
}
