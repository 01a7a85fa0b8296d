// Copies what is in use to a new data file, and puts that in the place of the old one.
#include "db/maintenance/maintenance.h"

#include "db/catalog/store_private.h"

// What one transaction takes on: LMDB holds it in memory until the commit.
enum { BATCH_BYTES = 8 << 20 };

struct pending_value {
	struct key key;
	size_t offset, size;
};

struct compaction {
	struct snapshot *old;
	struct environment *draft;
	VEC(struct pending_value) pending;
	vec_u8 bytes;
	uint64_t keys_seen;
};

static struct error *put_pending(struct transaction *transaction, void *context)
{
	const struct compaction *compaction = context;
	transaction->appends = true;
	VEC_EACH (value, &compaction->pending)
		TRY(transaction_put(transaction, &value->key,
		                    compaction->bytes.items + value->offset, value->size));
	transaction->appends = false;
	return catalog_save(&(struct catalog){ transaction, compaction->old->catalog.root });
}

static struct error *flush(struct compaction *compaction)
{
	TRY(transaction_write(compaction->draft, compaction->bytes.count, put_pending, compaction));
	compaction->pending.count = compaction->bytes.count = 0;
	return NULL;
}

static struct error *copy_value(void *context, const struct key *key, const struct value *value)
{
	struct compaction *compaction = context;
	compaction->keys_seen++;
	if (!value->intact)
		return value_damaged(compaction->old->transaction.environment, key,
		                     "fails its checksum");
	VEC_PUSH(&compaction->pending,
	         (struct pending_value){ *key, compaction->bytes.count, value->bytes.count });
	VEC_APPEND(&compaction->bytes, value->bytes.items, value->bytes.count);
	return compaction->bytes.count < BATCH_BYTES ? NULL : flush(compaction);
}

static struct error *fill(struct environment *draft, void *context)
{
	struct compaction *compaction = context;
	struct snapshot *old = compaction->old;
	compaction->draft = draft;
	TRY(transaction_scan(&old->transaction, &(struct key){ 0 }, copy_value, compaction));
	if (compaction->keys_seen != old->catalog.root.key_count)
		return environment_damaged(old->transaction.environment, "some keys are missing");
	TRY(flush(compaction));
	return flush(compaction); // seals it, as closing a store does
}

static struct error *change_nothing(struct catalog *catalog, void *unused)
{
	(void)catalog, (void)unused;
	return NULL;
}

struct error *store_compact(struct store *store, unsigned wait_seconds, uint64_t *bytes_before,
                            uint64_t *bytes_after)
{
	struct environment *environment = &store->environment;
	struct compaction compaction = { 0 };
	TRY(environment_claim(environment, wait_seconds));
	*bytes_before = environment_file_size(environment);
	TRY(store_write(store, 0, change_nothing, NULL)); // migrates it
	TRY(snapshot_take(store, &compaction.old));
	struct error *err = environment_replace(environment, fill, &compaction);
	*bytes_after = environment_file_size(environment);
	snapshot_release(&compaction.old);
	vec_free(&compaction.pending);
	vec_free(&compaction.bytes);
	environment_detach(environment);
	return err;
}
