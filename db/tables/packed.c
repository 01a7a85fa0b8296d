#include "db/tables/packed.h"

#include "db/base/hash.h"
#include "db/io/cursor.h"
#include "db/system/workers.h"
#include "db/tables/chunk.h"

enum {
	// With its checksum and LMDB's 16-byte header, a piece is eight pages.
	PIECE_BYTES = (32 << 10) - 16 - CHECKSUM_SIZE,
	CHUNKS_PER_TASK = 16,
};

struct packing {
	struct packed_table *table;
	const uint8_t *rows;
	vec_u8 *parts; // one for each task
};

static size_t chunk_count(const struct packed_table *table)
{
	return table->row_count ? ((size_t)(table->row_count - 1) >> table->chunk_shift) + 1 : 0;
}

size_t packed_chunk_rows(const struct packed_table *table, size_t chunk)
{
	return LESSER(table->row_count - (chunk << table->chunk_shift),
	              (size_t)1 << table->chunk_shift);
}

uint64_t row_key(const struct table_layout *layout, const void *row)
{
	uint64_t key = 0;
	memcpy(&key, row, layout->key_size);
	return key;
}

// Leaves each chunk's size in its `end`.
static void pack_part(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct packing *packing = context;
	const struct packed_table *table = packing->table;
	vec_u8 *part = &packing->parts[task];
	size_t end = LESSER((task + 1) * CHUNKS_PER_TASK, table->chunks.count);
	for (size_t chunk = task * CHUNKS_PER_TASK; chunk < end; chunk++) {
		const uint8_t *rows =
		        packing->rows + (chunk << table->chunk_shift) * table->layout.record_size;
		size_t start = part->count;
		chunk_pack(&table->layout, rows, packed_chunk_rows(table, chunk), part);
		table->chunks.items[chunk] = (struct chunk_entry){
			.end = part->count - start,
			.checksum = hash_bytes(part->items + start, part->count - start),
			.first_key = row_key(&table->layout, rows),
		};
	}
}

void packed_table_init(struct packed_table *table, const struct table_layout *layout,
                       const void *rows, size_t count)
{
	if (count >= NONE)
		error_exit(error_new(ERR_INPUT, "the input is too large: more than %u rows of %s",
		                     NONE - 1, layout->name));
	*table = (struct packed_table){ *layout, (uint32_t)count, chunk_shift(layout) };
	VEC_RESERVE(&table->chunks, chunk_count(table));
	table->chunks.count = chunk_count(table);

	size_t tasks = (table->chunks.count + CHUNKS_PER_TASK - 1) / CHUNKS_PER_TASK;
	SCOPED(free_pointer) vec_u8 *parts = xcalloc(tasks, sizeof *parts);
	workers_run(tasks, pack_part, &(struct packing){ table, rows, parts });

	uint64_t size = 0;
	VEC_EACH (chunk, &table->chunks)
		chunk->end = size += chunk->end;
	VEC_RESERVE(&table->bytes, size);
	for (size_t i = 0; i < tasks; i++) {
		VEC_APPEND(&table->bytes, parts[i].items, parts[i].count);
		vec_free(&parts[i]);
	}
}

void packed_table_free(struct packed_table *table)
{
	vec_free(&table->chunks);
	vec_free(&table->bytes);
}

void packed_item_free(struct packed_item *item)
{
	VEC_EACH (table, &item->tables)
		packed_table_free(table);
	vec_free(&item->tables);
}

uint64_t packed_item_size(const struct packed_item *item)
{
	uint64_t size = 0;
	VEC_EACH (table, &item->tables)
		size += packed_chunk_start(table, table->chunks.count);
	return size;
}

static size_t chunk_size(const struct packed_table *table, size_t chunk)
{
	return table->chunks.items[chunk].end - packed_chunk_start(table, chunk);
}

static bool chunk_is_intact(const struct packed_table *table, size_t chunk, const uint8_t *bytes)
{
	return hash_bytes(bytes, chunk_size(table, chunk)) == table->chunks.items[chunk].checksum;
}

bool packed_chunk_unpack(const struct packed_table *table, size_t chunk, const uint8_t *bytes,
                         void *rows)
{
	return chunk_is_intact(table, chunk, bytes) &&
	       chunk_unpack(&table->layout, bytes, chunk_size(table, chunk), rows,
	                    packed_chunk_rows(table, chunk));
}

struct error *packed_chunk_damaged(const struct environment *environment, const struct key *key,
                                   const struct packed_table *table, size_t chunk)
{
	SCOPED(free_string)
	char *fault =
	        xformat("fails its checksum in chunk %zu of table %s", chunk, table->layout.name);
	return value_damaged(environment, key, fault);
}

void manifest_encode(const struct packed_item *item, vec_u8 *manifest)
{
	VEC_EACH (table, &item->tables) {
		struct table_header header = { table->row_count, table->layout.delta_words,
			                       table->layout.record_size, table->layout.key_size,
			                       table->chunk_shift };
		if (table->omitted)
			header = (struct table_header){ 0 };
		VEC_APPEND(manifest, &header, sizeof header);
		VEC_APPEND(manifest, table->chunks.items,
		           table->chunks.count * sizeof(struct chunk_entry));
	}
}

static bool decode_table(struct cursor *cursor, struct packed_table *table)
{
	struct table_header header;
	const uint8_t *bytes = cursor_bytes(cursor, sizeof header);
	if (!bytes)
		return false;
	memcpy(&header, bytes, sizeof header);
	table->omitted = !header.record_size;
	if (table->omitted)
		return !memcmp(&header, &(struct table_header){ 0 }, sizeof header);
	if (header.record_size != table->layout.record_size ||
	    header.key_size != table->layout.key_size ||
	    header.chunk_shift > chunk_shift(&table->layout))
		return false;
	table->row_count = header.row_count;
	table->chunk_shift = header.chunk_shift;
	table->layout.delta_words = header.delta_words;
	bytes = cursor_bytes(cursor, chunk_count(table) * sizeof(struct chunk_entry));
	if (!bytes)
		return false;
	VEC_APPEND(&table->chunks, bytes, chunk_count(table));
	for (size_t chunk = 0; chunk < table->chunks.count; chunk++)
		if (chunk_size(table, chunk) - 1 >= 2 * (size_t)CHUNK_BYTES)
			return false;
	return true;
}

bool manifest_decode(const struct item_schema *schema, const uint8_t *manifest, size_t size,
                     struct packed_item *item)
{
	struct cursor cursor = cursor_over(manifest, size);
	VEC_RESERVE(&item->tables, schema->table_count);
	for (unsigned i = 0; i < schema->table_count; i++) {
		VEC_PUSH(&item->tables,
		         (struct packed_table){ schema->layouts[i], .omitted = true });
		if (cursor_left(&cursor) && !decode_table(&cursor, &VEC_LAST(&item->tables)))
			return false;
	}
	return !cursor_left(&cursor);
}

struct error *packed_item_write(struct transaction *transaction, const struct key *key,
                                const struct packed_item *item, uint64_t *checksum)
{
	SCOPED(vec_free) vec_u8 manifest = { 0 };
	manifest_encode(item, &manifest);
	*checksum = value_checksum(key, manifest.items, manifest.count);
	TRY(transaction_delete(transaction, key));
	TRY(transaction_put(transaction, key, manifest.items, manifest.count));
	for (unsigned table = 0; table < item->tables.count; table++) {
		const vec_u8 *bytes = &item->tables.items[table].bytes;
		for (size_t at = 0; at < bytes->count; at += PIECE_BYTES) {
			struct key piece = key_of_piece(key, table, (uint32_t)(at / PIECE_BYTES));
			TRY(transaction_put(transaction, &piece, bytes->items + at,
			                    LESSER(bytes->count - at, (size_t)PIECE_BYTES)));
		}
	}
	return NULL;
}

struct error *packed_item_read(struct transaction *transaction, const struct key *key,
                               uint64_t checksum, struct packed_item *item)
{
	SCOPED(value_free) struct value manifest = { 0 };
	TRY(transaction_get(transaction, key, &manifest));
	if (!manifest.found || manifest.checksum != checksum)
		return value_damaged(transaction->environment, key, "has lost its manifest");
	// It passed its checksum, so it is as some release wrote it.
	if (!manifest_decode(schema_of(key), manifest.bytes.items, manifest.bytes.count, item))
		return error_hint(error_new(ERR_SYSTEM,
		                            "%s: it has tables that this sledmap does not know",
		                            transaction->environment->directory),
		                  "Upgrade sledmap, or name another store with --db.");
	return NULL;
}

struct error *packed_bytes_read(struct transaction *transaction, const struct key *key,
                                unsigned table, uint64_t offset, size_t size, uint8_t *bytes)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t within = (offset + done) % PIECE_BYTES;
		struct key piece =
		        key_of_piece(key, table, (uint32_t)((offset + done) / PIECE_BYTES));
		part = LESSER(size - done, PIECE_BYTES - within);
		TRY(transaction_get_part(transaction, &piece, within, part, bytes + done));
	}
	return NULL;
}

struct error *packed_item_load(struct transaction *transaction, const struct key *key,
                               struct packed_item *item)
{
	for (unsigned number = 0; number < item->tables.count; number++) {
		struct packed_table *table = &item->tables.items[number];
		size_t size = packed_chunk_start(table, table->chunks.count);
		VEC_RESERVE(&table->bytes, size);
		TRY(packed_bytes_read(transaction, key, number, 0, size, table->bytes.items));
		table->bytes.count = size;
		for (size_t chunk = 0; chunk < table->chunks.count; chunk++)
			if (!chunk_is_intact(table, chunk,
			                     table->bytes.items + packed_chunk_start(table, chunk)))
				return packed_chunk_damaged(transaction->environment, key, table,
				                            chunk);
	}
	return NULL;
}
