#include "db/tables/run.h"

#include "db/catalog/store_private.h"

static const struct table_layout layouts[] = { STRINGS_LAYOUT, RUN_TABLES(TABLE_LAYOUT) };

const struct item_schema run_schema = { layouts, RUN_TABLE_COUNT };

void run_tables_free(struct run_tables *tables)
{
	string_pool_free(&tables->strings);
	RUN_TABLES(TABLE_FREE)
}

void run_tables_finish(struct run_tables *tables, struct packed_item *item)
{
	VEC_RESERVE(&item->tables, RUN_TABLE_COUNT);
	item->tables.count = RUN_TABLE_COUNT;
	packed_table_init(&item->tables.items[RUN_STRINGS], &layouts[RUN_STRINGS],
	                  tables->strings.bytes.items, tables->strings.bytes.count);
#define PACK(id, plural, singular, type, key_size, delta_words)                                    \
	packed_table_init(&item->tables.items[id], &layouts[id], tables->plural.items,             \
	                  tables->plural.count);                                                   \
	vec_free(&tables->plural);
	RUN_TABLES(PACK)
	run_tables_free(tables);
}

struct error *run_open(struct store *store, const struct run_id *id, struct run **run)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	SCOPED(stored_run_free) struct stored_run stored = { 0 };
	struct key key = KEY_OF(SPACE_RUN_TABLES, id);
	*run = NULL;
	TRY(snapshot_take(store, &snapshot));
	TRY(catalog_get_listed_run(&snapshot->catalog, id, &stored));
	if (!stored.checksum)
		return item_gone(store, "run");
	*run = xcalloc(1, sizeof **run);
	struct error *err = item_open(snapshot, &key, stored.manifest_checksum, &(*run)->item);
	if (err)
		run_close(run);
	return err;
}

void run_close(struct run **run)
{
	if (*run)
		item_close(&(*run)->item);
	free(*run);
	*run = NULL;
}
