// An item as it is stored: a manifest, and for each table its packed chunks end to end. Those are
// cut into pieces that fill whole LMDB pages, since a value for each chunk would leave a third of
// the file empty. Private to db/.
#pragma once

#include "db/lmdb/transaction.h"
#include "db/records/table.h"

// The tables that this release gives binaries, or runs.
struct item_schema {
	const struct table_layout *layouts;
	unsigned table_count;
};

extern const struct item_schema index_schema, run_schema;

static inline const struct item_schema *schema_of(const struct key *item)
{
	return item->bytes[0] == SPACE_INDEX ? &index_schema : &run_schema;
}

#define TABLE_LAYOUT(id, plural, singular, type, key_size, delta_words)                            \
	[id] = { #plural, sizeof(type), key_size, delta_words },
#define TABLE_FREE(id, plural, singular, type, key_size, delta_words) vec_free(&tables->plural);
#define STRINGS_LAYOUT { "strings", 1, 0, 0 }

// As in the manifest, before the table's chunk entries.
struct table_header {
	uint32_t row_count;
	uint32_t delta_words;
	uint16_t record_size;
	uint8_t key_size;
	uint8_t chunk_shift;
};

// As in the manifest.
struct chunk_entry {
	uint64_t end; // of its bytes among the table's
	uint64_t checksum;
	uint64_t first_key; // in a sorted table
};

struct packed_table {
	struct table_layout layout;
	uint32_t row_count;
	uint8_t chunk_shift;
	bool omitted; // it was not computed; its header in the manifest is all zeros
	VEC(struct chunk_entry) chunks;
	vec_u8 bytes; // empty while they are only in the store
};

// A zeroed one is empty.
struct packed_item {
	VEC(struct packed_table) tables;
};

// Packs on all cores.
void packed_table_init(struct packed_table *table, const struct table_layout *layout,
                       const void *rows, size_t count);
void packed_table_free(struct packed_table *table);
void packed_item_free(struct packed_item *item);

// The bytes of all its chunks.
uint64_t packed_item_size(const struct packed_item *item);

// The first field of a row of a sorted table.
uint64_t row_key(const struct table_layout *layout, const void *row);

size_t packed_chunk_rows(const struct packed_table *table, size_t chunk);

// Unpacks one chunk from `bytes`, which are its own. False if they are damaged.
MUST_USE bool packed_chunk_unpack(const struct packed_table *table, size_t chunk,
                                  const uint8_t *bytes, void *rows);

// Where a chunk starts among the table's bytes. The chunk count gives their size.
static inline uint64_t packed_chunk_start(const struct packed_table *table, size_t chunk)
{
	return chunk ? table->chunks.items[chunk - 1].end : 0;
}

void manifest_encode(const struct packed_item *item, vec_u8 *manifest);

// False if it is malformed or does not fit `schema`. Tables that it lacks are omitted.
MUST_USE bool manifest_decode(const struct item_schema *schema, const uint8_t *manifest,
                              size_t size, struct packed_item *item);

// Replaces what is stored under `key`, and gives the checksum of the manifest.
MUST_USE struct error *packed_item_write(struct transaction *transaction, const struct key *key,
                                         const struct packed_item *item, uint64_t *checksum);

// Reads the manifest, which must have `checksum`.
MUST_USE struct error *packed_item_read(struct transaction *transaction, const struct key *key,
                                        uint64_t checksum, struct packed_item *item);

// Reads the bytes of every table, and checks each chunk.
MUST_USE struct error *packed_item_load(struct transaction *transaction, const struct key *key,
                                        struct packed_item *item);

// Copies `size` of a stored table's bytes, from `offset` on.
MUST_USE struct error *packed_bytes_read(struct transaction *transaction, const struct key *key,
                                         unsigned table, uint64_t offset, size_t size,
                                         uint8_t *bytes);

MUST_USE NEVER_NULL struct error *packed_chunk_damaged(const struct environment *environment,
                                                       const struct key *key,
                                                       const struct packed_table *table,
                                                       size_t chunk);

struct index_tables;
struct run_tables;

// These consume `tables`.
void index_tables_finish(struct index_tables *tables, struct packed_item *item);
void run_tables_finish(struct run_tables *tables, struct packed_item *item);
