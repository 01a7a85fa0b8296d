// One binary's index: `index_tables` while it is built, `index` when it is read.
//
// Each table of records/binary.h and records/code.h has accessors named after its singular:
// index_body(index, row), index_body_span(index, span), index_body_count(index).
#pragma once

#include "db/base/error.h"
#include "db/base/string_pool.h"
#include "db/records/code.h"
#include "db/records/entries.h"
#include "db/records/entry_points.h"
#include "db/records/operands.h"
#include "db/records/source.h"
#include "db/records/statements.h"
#include "db/records/terms.h"
#include "db/records/xrefs.h"
#include "db/tables/item.h"

#define INDEX_TABLES(X)                                                                            \
	BINARY_TABLES(X)                                                                           \
	CODE_TABLES(X)                                                                             \
	XREF_TABLES(X)                                                                             \
	SOURCE_TABLES(X)                                                                           \
	DIGEST_TABLES(X)                                                                           \
	STATEMENT_TABLES(X) OUTLINE_TABLES(X) ENTRY_TABLES(X) TERM_TABLES(X) OPERAND_TABLES(X)

enum index_table { INDEX_STRINGS, INDEX_TABLES(TABLE_ID) INDEX_TABLE_COUNT };

// A zeroed one is empty.
struct index_tables {
	struct string_pool strings;
	INDEX_TABLES(TABLE_VEC)
	bool omitted[INDEX_TABLE_COUNT]; // if it stays without rows, it was not computed
	struct packed_table *packed[INDEX_TABLE_COUNT];
};

// Packs one finished table and frees its rows, to keep the peak of memory low. Optional: storing
// packs whatever is left. Different tables may be packed from different threads.
void index_tables_pack(struct index_tables *tables, enum index_table table);
void index_tables_free(struct index_tables *tables);

struct index {
	struct item item;
};

// False if the table was not computed: an older analysis made the index, or it had nothing to work
// from. Such a table reads as empty, which then proves nothing.
static inline bool index_has_table(const struct index *index, enum index_table table)
{
	return !index->item.tables[table].omitted;
}

// Copies every table into a zeroed `tables`, to be edited and given to store_amend_index().
void index_tables_load(const struct index *index, struct index_tables *tables);

#define INDEX_ACCESSORS(id, plural, singular, type, key_size, delta_words)                         \
	ITEM_ACCESSORS(index, id, singular, type)
INDEX_TABLES(INDEX_ACCESSORS)

static inline const char *index_string(const struct index *index, uint32_t offset)
{
	return item_string(&index->item, offset);
}

static inline const struct binary_facts *index_facts(const struct index *index)
{
	return index_facts_row(index, 0);
}
