#include "db/tables/index.h"

#include "db/tables/packed.h"

_Static_assert(INDEX_STORES == 24, "tables are stored by number, so a new one goes last");

static const struct table_layout layouts[] = { STRINGS_LAYOUT, INDEX_TABLES(TABLE_LAYOUT) };

const struct item_schema index_schema = { layouts, INDEX_TABLE_COUNT };

void index_tables_pack(struct index_tables *tables, enum index_table table)
{
	if (tables->packed[table])
		return;
	struct packed_table *packed = tables->packed[table] = xmalloc(sizeof *packed);
	switch (table) {
#define PACK(id, plural, singular, type, key_size, delta_words)                                    \
	case id:                                                                                   \
		packed_table_init(packed, &layouts[id], tables->plural.items,                      \
		                  tables->plural.count);                                           \
		vec_free(&tables->plural);                                                         \
		break;
		INDEX_TABLES(PACK)
	default:
		packed_table_init(packed, &layouts[INDEX_STRINGS], tables->strings.bytes.items,
		                  tables->strings.bytes.count);
		string_pool_free(&tables->strings);
	}
}

void index_tables_free(struct index_tables *tables)
{
	string_pool_free(&tables->strings);
	INDEX_TABLES(TABLE_FREE)
	for (unsigned table = 0; table < INDEX_TABLE_COUNT; table++) {
		if (tables->packed[table])
			packed_table_free(tables->packed[table]);
		free(tables->packed[table]);
	}
	*tables = (struct index_tables){ 0 };
}

void index_tables_finish(struct index_tables *tables, struct packed_item *item)
{
	for (unsigned table = 0; table < INDEX_TABLE_COUNT; table++) {
		index_tables_pack(tables, table);
		tables->packed[table]->omitted =
		        tables->omitted[table] && !tables->packed[table]->row_count;
		VEC_PUSH(&item->tables, *tables->packed[table]);
		*tables->packed[table] = (struct packed_table){ 0 };
	}
	index_tables_free(tables);
}

void index_tables_load(const struct index *index, struct index_tables *tables)
{
	const struct item *item = &index->item;
	uint32_t pool_size = item->tables[INDEX_STRINGS].count;
	VEC_APPEND(&tables->strings.bytes, item_rows(item, INDEX_STRINGS, 0, pool_size), pool_size);
#define LOAD(id, plural, singular, type, key_size, delta_words)                                    \
	tables->omitted[id] = !index_has_table(index, id);                                         \
	VEC_APPEND(&tables->plural, item_rows(item, id, 0, item->tables[id].count),                \
	           item->tables[id].count);
	INDEX_TABLES(LOAD)
}
