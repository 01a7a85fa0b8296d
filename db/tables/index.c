#include "db/tables/index.h"

#include "db/catalog/store_private.h"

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
		VEC_PUSH(&item->tables, *tables->packed[table]);
		*tables->packed[table] = (struct packed_table){ 0 };
	}
	index_tables_free(tables);
}

struct error *index_open(struct store *store, const struct sha256 *sha256, struct index **index)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	struct key key = KEY_OF(SPACE_INDEX, sha256);
	*index = NULL;
	TRY(snapshot_take(store, &snapshot));
	TRY(catalog_get_binary(&snapshot->catalog, sha256, &binary));
	if (!binary.checksum)
		return item_gone(store, "binary");
	*index = xcalloc(1, sizeof **index);
	struct error *err = item_open(snapshot, &key, binary.manifest_checksum, &(*index)->item);
	if (err)
		index_close(index);
	return err;
}

void index_close(struct index **index)
{
	if (*index)
		item_close(&(*index)->item);
	free(*index);
	*index = NULL;
}
