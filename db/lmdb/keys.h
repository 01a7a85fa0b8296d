// The store's keys: `space | id | table | piece`, each with as many parts as it needs. Numbers
// are big-endian, so that an item's pieces sort in order. docs/internals/store-format.md has the
// values.
#pragma once

#include "db/base/compiler.h"

#include <string.h>

enum key_space {
	SPACE_ROOT = '!',
	SPACE_BINARY = 'B',     // SHA-256: its entry
	SPACE_INDEX = 'I',      // SHA-256: its manifest. With table and piece: packed chunks.
	SPACE_LINK = 'L',       // SHA-256, run id: the run is bound to the binary
	SPACE_MEMO = 'M',       // XXH3-128 of the memo's key; if it adds up, a hash of its value
	SPACE_RUN = 'R',        // run id: its entry
	SPACE_RUN_TABLES = 'T', // run id: as SPACE_INDEX
};

struct key {
	uint8_t size;
	uint8_t bytes[63];
};

static inline struct key key_extended(struct key key, const void *bytes, size_t size)
{
	memcpy(key.bytes + key.size, bytes, size);
	key.size = (uint8_t)(key.size + size);
	return key;
}

static inline struct key key_of_space(enum key_space space)
{
	return (struct key){ .size = 1, .bytes = { (uint8_t)space } };
}

// `id` points to a struct sha256 or a struct run_id.
#define KEY_OF(space, id) key_extended(key_of_space(space), (id)->bytes, sizeof(id)->bytes)

static inline struct key key_of_piece(const struct key *item, unsigned table, uint32_t piece)
{
	uint8_t suffix[] = { (uint8_t)table, (uint8_t)(piece >> 24), (uint8_t)(piece >> 16),
		             (uint8_t)(piece >> 8), (uint8_t)piece };
	return key_extended(*item, suffix, sizeof suffix);
}

static inline bool key_starts_with(const struct key *key, const struct key *prefix)
{
	return key->size >= prefix->size && !memcmp(key->bytes, prefix->bytes, prefix->size);
}

static inline int key_compare(const struct key *left, const struct key *right)
{
	int order = memcmp(left->bytes, right->bytes, LESSER(left->size, right->size));
	return order ? order : COMPARE(left->size, right->size);
}
