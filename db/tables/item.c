#include "db/tables/item.h"

#include "db/base/search.h"
#include "db/system/workers.h"
#include "db/tables/chunk.h"
#include "db/tables/packed.h"

#include <sched.h>

enum { CHUNKS_PER_TASK = 8 };

struct item_source {
	struct transaction *transaction; // NULL when `packed` holds the bytes
	const struct environment *environment;
	struct key key;
	struct packed_item packed;
	pthread_mutex_t allocating;
	atomic_uchar *states; // of all tables
	uint32_t *whole_ends; // for each ready chunk of strings: those that start before this end
	                      // in it
};

static void set_up_tables(struct item *item)
{
	struct item_source *source = item->source;
	size_t chunks = 0;
	VEC_EACH (packed, &source->packed.tables)
		chunks += packed->chunks.count;
	atomic_uchar *states = source->states = xcalloc(chunks, sizeof *states);
	struct item_table *table = item->tables =
	        xcalloc(source->packed.tables.count, sizeof *table);
	VEC_EACH (packed, &source->packed.tables) {
		*table++ = (struct item_table){ NULL, states, packed->row_count,
			                        packed->chunk_shift, packed->omitted };
		states += packed->chunks.count;
	}
	source->whole_ends = xcalloc(source->packed.tables.items[0].chunks.count, sizeof(uint32_t));
}

struct error *item_open(struct transaction *transaction, const struct key *key, uint64_t checksum,
                        bool copy, struct item *item)
{
	struct item_source *source = item->source = xcalloc(1, sizeof *source);
	source->key = *key;
	source->environment = transaction->environment;
	pthread_mutex_init(&source->allocating, NULL);
	TRY(packed_item_read(transaction, key, checksum, &source->packed));
	set_up_tables(item);
	if (copy)
		return packed_item_load(transaction, key, &source->packed);
	source->transaction = transaction;
	return NULL;
}

void item_close(struct item *item)
{
	struct item_source *source = item->source;
	if (!source)
		return;
	for (size_t table = 0; item->tables && table < source->packed.tables.count; table++)
		free(item->tables[table].rows);
	packed_item_free(&source->packed);
	free(source->states);
	free(source->whole_ends);
	free(source);
	free(item->tables);
	*item = (struct item){ 0 };
}

// Tables get their address space only when they are used, for the sake of `ulimit -v`.
static uint8_t *table_rows(const struct item *item, unsigned table)
{
	struct item_table *held = &item->tables[table];
	pthread_mutex_lock(&item->source->allocating);
	if (!held->rows)
		held->rows = xmalloc_array(
		        held->count, item->source->packed.tables.items[table].layout.record_size);
	pthread_mutex_unlock(&item->source->allocating);
	return held->rows;
}

static struct error *unpack(const struct item *item, unsigned table, size_t chunk)
{
	struct item_source *source = item->source;
	const struct packed_table *packed = &source->packed.tables.items[table];
	uint64_t start = packed_chunk_start(packed, chunk);
	uint8_t copied[2 * CHUNK_BYTES];
	if (source->transaction)
		TRY(packed_bytes_read(source->transaction, &source->key, table, start,
		                      packed->chunks.items[chunk].end - start, copied));
	uint8_t *rows = table_rows(item, table) +
	                (chunk << packed->chunk_shift) * packed->layout.record_size;
	if (!packed_chunk_unpack(packed, chunk,
	                         source->transaction ? copied : packed->bytes.items + start, rows))
		return packed_chunk_damaged(source->environment, &source->key, packed, chunk);
	if (table == 0) {
		size_t first = chunk << packed->chunk_shift;
		const uint8_t *last = memrchr(
		        rows, 0,
		        LESSER(packed->row_count - first, (size_t)1 << packed->chunk_shift));
		source->whole_ends[chunk] =
		        last ? (uint32_t)(first + (size_t)(last - rows) + 1) : 0;
	}
	return NULL;
}

static void need_chunk(const struct item *item, unsigned table, size_t chunk)
{
	atomic_uchar *state = &item->tables[table].states[chunk];
	unsigned char seen = atomic_load_explicit(state, memory_order_acquire);
	if (seen == CHUNK_ABSENT && atomic_compare_exchange_strong(state, &seen, CHUNK_LOADING)) {
		struct error *err = unpack(item, table, chunk);
		if (err)
			error_exit(err);
		atomic_store_explicit(state, CHUNK_READY, memory_order_release);
		return;
	}
	while (atomic_load_explicit(state, memory_order_acquire) != CHUNK_READY)
		sched_yield(); // another thread has it, for some tens of microseconds
}

// Before chunks [first, end) are unpacked.
static void populate(const struct item *item, unsigned table, size_t first, size_t end)
{
	const struct item_table *held = &item->tables[table];
	size_t record_size = item->source->packed.tables.items[table].layout.record_size;
	size_t first_row = first << held->chunk_shift;
	memory_expect_writes(table_rows(item, table) + first_row * record_size,
	                     (LESSER(end << held->chunk_shift, held->count) - first_row) *
	                             record_size);
}

static _Noreturn void exit_out_of_range(const struct item *item, unsigned table, uint64_t row)
{
	const struct item_source *source = item->source;
	SCOPED(free_string)
	char *fault =
	        xformat("refers to row %ju of table %s, which has %u", (uintmax_t)row,
	                source->packed.tables.items[table].layout.name, item->tables[table].count);
	error_exit(value_damaged(source->environment, &source->key, fault));
}

const void *item_rows(const struct item *item, unsigned table, uint32_t first, uint32_t count)
{
	if (!count)
		return NULL;
	const struct item_table *held = &item->tables[table];
	uint64_t last = (uint64_t)first + count - 1;
	if (last >= held->count)
		exit_out_of_range(item, table, last);
	for (size_t chunk = first >> held->chunk_shift; chunk <= last >> held->chunk_shift;
	     chunk++) {
		if (atomic_load_explicit(&held->states[chunk], memory_order_acquire) == CHUNK_READY)
			continue;
		populate(item, table, chunk, chunk + 1);
		need_chunk(item, table, chunk);
	}
	return held->rows +
	       (size_t)first * item->source->packed.tables.items[table].layout.record_size;
}

struct preloading {
	const struct item *item;
	unsigned table;
	size_t chunk_count;
};

static void preload_part(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct preloading *preloading = context;
	size_t end = LESSER((task + 1) * CHUNKS_PER_TASK, preloading->chunk_count);
	populate(preloading->item, preloading->table, task * CHUNKS_PER_TASK, end);
	for (size_t chunk = task * CHUNKS_PER_TASK; chunk < end; chunk++)
		need_chunk(preloading->item, preloading->table, chunk);
}

void item_preload(const struct item *item, unsigned table)
{
	size_t chunks = item->source->packed.tables.items[table].chunks.count, ready = 0;
	while (ready < chunks && item->tables[table].states[ready] == CHUNK_READY)
		ready++;
	if (ready == chunks)
		return;
	table_rows(item, table); // from this thread's heap, which may have huge pages
	workers_run((chunks + CHUNKS_PER_TASK - 1) / CHUNKS_PER_TASK, preload_part,
	            &(struct preloading){ item, table, chunks });
}

uint32_t item_lower_bound(const struct item *item, unsigned table, uint64_t key)
{
	const struct packed_table *packed = &item->source->packed.tables.items[table];
	if (!packed->row_count)
		return 0;
	uint32_t chunks =
	        keys_below(&packed->chunks.items->first_key, (uint32_t)packed->chunks.count,
	                   sizeof(struct chunk_entry), 8, key);
	if (!chunks)
		return 0;
	uint32_t first = (chunks - 1) << packed->chunk_shift;
	uint32_t count = LESSER(packed->row_count - first, 1U << packed->chunk_shift);
	size_t stride = packed->layout.record_size;
	const uint8_t *rows = item_row(item, table, first, stride);
	return first + (packed->layout.key_size == 4 ? keys_below(rows, count, stride, 4, key)
	                                             : keys_below(rows, count, stride, 8, key));
}

const char *item_string(const struct item *item, uint32_t offset)
{
	if (!offset)
		return "";
	const struct item_table *pool = &item->tables[0];
	const char *string = item_row(item, 0, offset, 1);
	for (uint64_t at = offset; at >= item->source->whole_ends[at >> pool->chunk_shift];) {
		at = LESSER(((at >> pool->chunk_shift) + 1) << pool->chunk_shift, pool->count);
		(void)item_row(item, 0, (uint32_t)at, 1);
	}
	return string;
}
