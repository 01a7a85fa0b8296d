// Opens the tables of a binary or a run.
#include "db/catalog/store_private.h"

// A writer sees what other processes do between its questions.
static struct error *item_gone(const struct store *store, const char *kind)
{
	return error_hint(error_new(ERR_SYSTEM, "%s: a %s was removed while it was in use",
	                            store_directory(store), kind),
	                  "Run the command again.");
}

// Sets `held` if the item goes on reading from the snapshot.
static struct error *open_from(struct snapshot *snapshot, struct key key, uint64_t checksum,
                               struct item *item, struct snapshot **held)
{
	bool copied;
	TRY(item_open(&snapshot->transaction, &key, checksum, &copied, item));
	if (!copied) {
		snapshot->users++;
		*held = snapshot;
	}
	return NULL;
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
	*index = xcalloc(1, sizeof **index);
	struct error *err =
	        open_from(snapshot, KEY_OF(SPACE_INDEX, sha256), binary.manifest_checksum,
	                  &(*index)->item, &(*index)->snapshot);
	if (err)
		index_close(index);
	return err;
}

void index_close(struct index **index)
{
	if (!*index)
		return;
	item_close(&(*index)->item);
	snapshot_release(&(*index)->snapshot);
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
	*run = xcalloc(1, sizeof **run);
	struct error *err = open_from(snapshot, KEY_OF(SPACE_RUN_TABLES, id),
	                              stored.manifest_checksum, &(*run)->item, &(*run)->snapshot);
	if (err)
		run_close(run);
	return err;
}

void run_close(struct run **run)
{
	if (!*run)
		return;
	item_close(&(*run)->item);
	snapshot_release(&(*run)->snapshot);
	free(*run);
	*run = NULL;
}
