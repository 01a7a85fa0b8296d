// Packs a run of records: chosen words become differences from the row before, the bytes are
// regrouped into planes by their place in the record, and zstd takes those that are not all zeros.
// Thread-safe.
#pragma once

#include "db/base/vec.h"
#include "db/records/table.h"

// The most that a chunk unpacks to. Smaller chunks make a lookup quicker, and the store larger.
enum { CHUNK_BYTES = 32 << 10 };

// A chunk of this table has 1 << chunk_shift() rows.
uint8_t chunk_shift(const struct table_layout *layout);

// Appends the packed form of `count` rows.
void chunk_pack(const struct table_layout *layout, const void *rows, size_t count, vec_u8 *packed);

// False unless `packed` holds exactly `count` rows.
MUST_USE bool chunk_unpack(const struct table_layout *layout, const uint8_t *packed, size_t size,
                           void *rows, size_t count);
