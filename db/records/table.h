// How an array of records is cut into chunks and packed. A record is a plain struct without
// padding, whose size is 1 or a multiple of 4. Fields that name another record hold its row
// number, or NONE; fields that name a string hold its offset in the item's string pool.
#pragma once

#include "db/base/compiler.h"

struct table_layout {
	const char *name;
	uint16_t record_size;
	uint8_t key_size;     // 4 or 8 if the table is sorted by its first field, else 0
	uint32_t delta_words; // bit N: the Nth 32-bit word packs better as a difference
};

// The bit in `delta_words` for a field that grows, or changes little, from row to row.
#define DELTA(type, field) (1U << (offsetof(struct type, field) / 4))

// A list of tables is a macro that calls X(ID, plural, singular, type, key_size, delta_words).
#define TABLE_ID(id, plural, singular, type, key_size, delta_words) id,
#define TABLE_VEC(id, plural, singular, type, key_size, delta_words) VEC(type) plural;

// Rows [first, first + count) of some table.
struct span {
	uint32_t first, count;
};

#define SHA256_SIZE 32
#define SHA256_HEX_SIZE (2 * SHA256_SIZE + 1)

struct sha256 {
	uint8_t bytes[SHA256_SIZE];
};

struct build_id {
	uint8_t size; // 0: none. A longer id is cut to fit.
	uint8_t bytes[32];
};
