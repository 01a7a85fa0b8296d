// An item is the tables of one binary or run. It reads and unpacks a chunk the first time one of
// its rows is asked for, and keeps it, so rows stay valid until the item is closed. Threads may
// share an item. A row out of range or a chunk that fails its checksum is damage: the process
// names it and exits with status 4, so that no caller can go on to a wrong answer.
//
// index.h and run.h have the typed accessors that callers use.
#pragma once

#include "db/base/error.h"
#include "db/records/table.h"

#include <stdatomic.h>

enum { CHUNK_ABSENT, CHUNK_LOADING, CHUNK_READY };

struct item_table {
	uint8_t *rows;        // room for all of them; only ready chunks are filled
	atomic_uchar *states; // one for each chunk
	uint32_t count;
	uint8_t chunk_shift; // a chunk has 1 << chunk_shift rows
	bool omitted;
};

struct item {
	struct item_table *tables;
	struct item_source *source;
};

struct key;
struct transaction;

// Opens the item under `key`, whose manifest has `checksum`. Without `copy`, it reads from
// `transaction` until it is closed.
MUST_USE struct error *item_open(struct transaction *transaction, const struct key *key,
                                 uint64_t checksum, bool copy, struct item *item);
void item_close(struct item *item); // a zeroed one is fine

// Rows [first, first + count), adjacent in memory. May be NULL when `count` is 0.
const void *item_rows(const struct item *item, unsigned table, uint32_t first, uint32_t count);

// The same, without a call if they lie in one chunk that is ready.
static inline const void *item_span(const struct item *item, unsigned table, struct span span,
                                    size_t record_size)
{
	const struct item_table *held = &item->tables[table];
	uint64_t last = (uint64_t)span.first + span.count - 1;
	if (LIKELY(last < held->count && !((span.first ^ last) >> held->chunk_shift) &&
	           atomic_load_explicit(&held->states[last >> held->chunk_shift],
	                                memory_order_acquire) == CHUNK_READY))
		return held->rows + span.first * record_size;
	return item_rows(item, table, span.first, span.count);
}

static inline const void *item_row(const struct item *item, unsigned table, uint32_t row,
                                   size_t record_size)
{
	return item_span(item, table, (struct span){ row, 1 }, record_size);
}

// Unpacks a whole table on all cores, ahead of a scan.
void item_preload(const struct item *item, unsigned table);

// In a sorted table: the first row whose key is at least `key`, or the count. Reads one chunk.
uint32_t item_lower_bound(const struct item *item, unsigned table, uint64_t key);

// Table 0 of every item is its string pool.
const char *item_string(const struct item *item, uint32_t offset);

// For an item `kind` and a table, defines:
//	kind_singular(item, row)        one row
//	kind_singular_span(item, span)  adjacent rows
//	kind_singular_count(item)
#define ITEM_ACCESSORS(kind, id, singular, type)                                                   \
	static inline const type *kind##_##singular(const struct kind *kind, uint32_t row)         \
	{                                                                                          \
		return item_row(&kind->item, id, row, sizeof(type));                               \
	}                                                                                          \
	static inline const type *kind##_##singular##_span(const struct kind *kind,                \
	                                                   struct span span)                       \
	{                                                                                          \
		return item_span(&kind->item, id, span, sizeof(type));                             \
	}                                                                                          \
	static inline uint32_t kind##_##singular##_count(const struct kind *kind)                  \
	{                                                                                          \
		return kind->item.tables[id].count;                                                \
	}
