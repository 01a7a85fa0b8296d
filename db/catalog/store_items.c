// Opens the tables of a binary or a run.
#include "db/catalog/store_private.h"

// A writer sees what other processes do between its questions.
static struct error *item_gone(const struct store *store, const char *kind)
{
	return error_hint(error_new(ERR_SYSTEM, "%s: a %s was removed while it was in use",
	                            store_directory(store), kind),
	                  "Run the command again.");
}

struct error *index_open(struct store *store, const struct sha256 *sha256, struct index **index)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	*index = NULL;
	TRY(snapshot_take(store, &snapshot));
	TRY(catalog_get_binary(&snapshot->catalog, sha256, &binary));
	if (!binary.checksum)
		return item_gone(store, "binary");
	struct key key = KEY_OF(SPACE_INDEX, sha256);
	*index = xcalloc(1, sizeof **index);
	struct error *err = item_open(&snapshot->transaction, &key, binary.manifest_checksum,
	                              !snapshot->is_fixed, &(*index)->item);
	if (err)
		index_close(index);
	return err;
}

void index_close(struct index **index)
{
	if (!*index)
		return;
	item_close(&(*index)->item);
	free(*index);
	*index = NULL;
}

struct error *run_open(struct store *store, const struct run_id *id, struct run **run)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	SCOPED(stored_run_free) struct stored_run stored = { 0 };
	*run = NULL;
	TRY(snapshot_take(store, &snapshot));
	TRY(catalog_get_listed_run(&snapshot->catalog, id, &stored));
	if (!stored.checksum)
		return item_gone(store, "run");
	struct key key = KEY_OF(SPACE_RUN_TABLES, id);
	*run = xcalloc(1, sizeof **run);
	(*run)->users = 1;
	struct error *err = item_open(&snapshot->transaction, &key, stored.manifest_checksum,
	                              !snapshot->is_fixed, &(*run)->item);
	if (err)
		run_close(run);
	return err;
}

void run_close(struct run **run)
{
	if (*run && !--(*run)->users) {
		item_close(&(*run)->item);
		vec_free(&(*run)->object_sites);
		free(*run);
	}
	*run = NULL;
}
