// Adds one store to another. Tables are copied as they are packed, and only if they will be kept.
#include "db/maintenance/inventory.h"

#include <sys/stat.h>

// What one transaction takes on: LMDB holds it in memory until the commit.
enum { BATCH_BYTES = 16 << 20, ENTRY_BYTES = 4096 };

// Items are numbered through the source's binaries, its runs, which need them, and its memos.
struct progress {
	size_t next_item;
	struct merge_counts counts;
};

struct merging {
	struct inventory source;
	struct progress committed, current;
	uint64_t batch_bytes;
};

// Leaves `tables` empty if they are damaged and the merge may go on without them.
static struct error *read_tables(struct merging *merging, const struct key *key, uint64_t checksum,
                                 struct packed_item *tables)
{
	struct transaction *source = &merging->source.transaction;
	struct error *err = packed_item_read(source, key, checksum, tables);
	if (!err)
		err = packed_item_load(source, key, tables);
	if (err)
		packed_item_free(tables);
	merging->batch_bytes += packed_item_size(tables);
	return inventory_note(&merging->source, key, err);
}

// Between two equally good indexes the larger wins, so that the order of merges is no matter.
static struct error *wins_tie(struct catalog *catalog, const struct stored_binary *old,
                              const struct packed_item *tables, bool *wins)
{
	struct key key = KEY_OF(SPACE_INDEX, &old->entry.sha256);
	SCOPED(packed_item_free) struct packed_item held = { 0 };
	TRY(packed_item_read(catalog->transaction, &key, old->manifest_checksum, &held));
	*wins = packed_item_size(tables) > packed_item_size(&held);
	return NULL;
}

static struct error *merge_binary(struct catalog *catalog, struct merging *merging,
                                  const struct stored_binary *binary)
{
	SCOPED(stored_binary_free) struct stored_binary old = { 0 };
	SCOPED(packed_item_free) struct packed_item tables = { 0 };
	struct key key = KEY_OF(SPACE_INDEX, &binary->entry.sha256);
	bool replace_equal = false;
	TRY(catalog_get_binary(catalog, &binary->entry.sha256, &old));
	if (!old.checksum || old.manifest_checksum != binary->manifest_checksum ||
	    binary_compare_indexes(&binary->entry, &old.entry) > 0) {
		TRY(read_tables(merging, &key, binary->manifest_checksum, &tables));
		if (!tables.tables.count)
			return NULL;
		if (old.checksum)
			TRY(wins_tie(catalog, &old, &tables, &replace_equal));
	}
	enum put_outcome outcome;
	TRY(catalog_join_binary(catalog, &binary->entry, &tables, replace_equal, &outcome));
	merging->current.counts.binaries[outcome]++;
	return NULL;
}

static struct error *has_binaries_of(struct catalog *catalog, const struct run_entry *run,
                                     bool *has)
{
	*has = true;
	VEC_EACH (object, &run->objects) {
		SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
		if (object->bound)
			TRY(catalog_get_binary(catalog, &object->sha256, &binary));
		*has = *has && (!object->bound || binary.checksum);
	}
	return NULL;
}

static struct error *merge_run(struct catalog *catalog, struct merging *merging,
                               const struct stored_run *run)
{
	SCOPED(stored_run_free) struct stored_run old = { 0 };
	SCOPED(packed_item_free) struct packed_item tables = { 0 };
	struct key key = KEY_OF(SPACE_RUN_TABLES, &run->entry.id);
	TRY(catalog_get_run(catalog, &run->entry.id, &old));
	if (!old.checksum || run_supersedes(&run->entry, &old.entry)) {
		bool has_binaries = true;
		if (merging->source.problems)
			TRY(has_binaries_of(catalog, &run->entry, &has_binaries));
		if (!has_binaries)
			return inventory_note(&merging->source, &key,
			                      value_damaged(merging->source.transaction.environment,
			                                    &key,
			                                    "is sound, but its binary is lost"));
		TRY(read_tables(merging, &key, run->manifest_checksum, &tables));
		if (!tables.tables.count)
			return NULL;
	}
	enum put_outcome outcome;
	TRY(catalog_join_run(catalog, &run->entry, &tables, &outcome));
	merging->current.counts.runs[outcome]++;
	return NULL;
}

static size_t item_count(const struct inventory *source)
{
	return source->binaries.count + source->runs.count + source->memos.count;
}

static struct error *merge_item(struct catalog *catalog, struct merging *merging, size_t item)
{
	const struct inventory *source = &merging->source;
	if (item < source->binaries.count)
		return merge_binary(catalog, merging, &source->binaries.items[item]);
	item -= source->binaries.count;
	if (item < source->runs.count)
		return merge_run(catalog, merging, &source->runs.items[item]);
	const struct stored_memo *memo = &source->memos.items[item - source->runs.count];
	return catalog_put_memo(catalog, &memo->key, memo->value.items, memo->value.count);
}

static struct error *merge_batch(struct catalog *catalog, void *context)
{
	struct merging *merging = context;
	const struct inventory *source = &merging->source;
	merging->current = merging->committed;
	merging->batch_bytes = 0;
	while (merging->current.next_item < item_count(source) &&
	       merging->batch_bytes < BATCH_BYTES) {
		merging->batch_bytes += ENTRY_BYTES;
		TRY(merge_item(catalog, merging, merging->current.next_item++));
	}
	return NULL;
}

static struct error *merge_all(struct store *store, struct store *source, struct problems *left_out,
                               struct merging *merging)
{
	TRY(inventory_take(source, left_out, &merging->source));
	TRY(inventory_take_memos(&merging->source));
	size_t expected_bytes =
	        LESSER(environment_file_size(&source->environment), (uint64_t)BATCH_BYTES);
	while (merging->committed.next_item < item_count(&merging->source)) {
		TRY(store_write(store, expected_bytes, merge_batch, merging));
		merging->committed = merging->current;
	}
	return NULL;
}

struct error *store_merge(struct store *store, const char *directory, struct problems *left_out,
                          struct merge_counts *counts)
{
	SCOPED(free_string) char *their_path = xformat("%s/" DATA_FILE, directory);
	SCOPED(free_string) char *our_path = xformat("%s/" DATA_FILE, store_directory(store));
	struct stat theirs, ours;
	if (stat(their_path, &theirs))
		return error_hint(error_errno(ERR_INPUT, "%s: not a store: " DATA_FILE, directory),
		                  "Name the directory that was given to --db.");
	// It adds nothing to itself, and LMDB's locks break if a process opens one file twice.
	if (!stat(our_path, &ours) && ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
		return NULL;

	SCOPED(store_close) struct store *source = NULL;
	TRY(store_open(directory, STORE_INSPECT, &source));
	struct merging merging = { .committed.counts = *counts };
	struct error *err = merge_all(store, source, left_out, &merging);
	*counts = merging.committed.counts;
	inventory_free(&merging.source);
	return err;
}
