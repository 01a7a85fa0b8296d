// usage: age_store STORE
// Makes each index look as version 0.1.0 would have made it: of analysis 0, without later tables.
#include "db/catalog/store_private.h"

static struct error *age_index(struct catalog *catalog, const struct sha256 *sha256)
{
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	SCOPED(packed_item_free) struct packed_item item = { 0 };
	struct key key = KEY_OF(SPACE_INDEX, sha256);
	TRY(catalog_get_binary(catalog, sha256, &binary));
	TRY(packed_item_read(catalog->transaction, &key, binary.manifest_checksum, &item));
	TRY(packed_item_load(catalog->transaction, &key, &item));
	while (item.tables.count > INDEX_STORES + 1)
		packed_table_free(&item.tables.items[--item.tables.count]);
	TRY(packed_item_write(catalog->transaction, &key, &item, &binary.manifest_checksum));
	binary.entry.analysis = 0;
	return catalog_put_binary(catalog, &binary);
}

static struct error *age_all(struct catalog *catalog, void *unused)
{
	(void)unused;
	SCOPED(binary_list_free) binary_list binaries = { 0 };
	TRY(catalog_list_binaries(catalog, &binaries));
	VEC_EACH (entry, &binaries)
		TRY(age_index(catalog, &entry->sha256));
	return NULL;
}

int main(int count, char **words)
{
	if (count != 2)
		return ERR_USAGE;
	SCOPED(store_close) struct store *store = NULL;
	struct error *err = store_open(words[1], STORE_UPDATE, &store);
	return error_report(err ? err : store_write(store, 0, age_all, NULL));
}
