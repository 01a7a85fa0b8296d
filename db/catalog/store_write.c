// Adding binaries, runs, labels and memos.
#include "db/catalog/store_private.h"

#include "db/records/ticks.h"

#include <time.h>

struct writing {
	catalog_change *change;
	void *context;
	bool changed;
};

static struct error *write_empty_root(struct transaction *transaction, void *unused)
{
	(void)unused;
	struct catalog catalog;
	catalog_init(transaction, &catalog);
	return catalog_save(&catalog);
}

static struct error *fill_empty(struct environment *draft, void *unused)
{
	return transaction_write(draft, 0, write_empty_root, unused);
}

static struct error *change_catalog(struct transaction *transaction, void *context)
{
	struct writing *writing = context;
	struct catalog catalog;
	TRY(catalog_open(transaction, &catalog));
	TRY(catalog_migrate(&catalog));
	TRY(writing->change(&catalog, writing->context));
	writing->changed = transaction->changed;
	return transaction->changed ? catalog_save(&catalog) : NULL;
}

struct error *store_write(struct store *store, size_t expected_bytes, catalog_change *change,
                          void *context)
{
	struct environment *environment = &store->environment;
	struct writing writing = { change, context };
	pthread_mutex_lock(&environment->lock);
	struct error *err = environment_attach(environment);
	if (!err && !environment->lmdb)
		err = environment_create(environment, fill_empty, NULL);
	if (!err)
		err = transaction_write(environment, expected_bytes, change_catalog, &writing);
	store->unsealed |= !err && writing.changed;
	pthread_mutex_unlock(&environment->lock);
	return err;
}

static void join_strings(vec_string *sorted, const vec_string *more)
{
	VEC_EACH (string, more)
		vec_string_insert(sorted, *string);
}

struct error *catalog_join_binary(struct catalog *catalog, const struct binary_entry *entry,
                                  const struct packed_item *tables, bool replace_equal,
                                  enum put_outcome *outcome)
{
	SCOPED(stored_binary_free) struct stored_binary old = { 0 };
	TRY(catalog_get_binary(catalog, &entry->sha256, &old));
	int order = binary_compare_indexes(entry, &old.entry);
	if (!old.checksum)
		*outcome = PUT_ADDED;
	else if (order > 0 || (replace_equal && order == 0))
		*outcome = PUT_REPLACED;
	else
		*outcome = PUT_KNOWN;
	join_strings(&old.entry.paths, &entry->paths);
	join_strings(&old.entry.tags, &entry->tags);
	join_strings(&old.entry.tagged_paths, &entry->tagged_paths);

	struct stored_binary joined = old; // borrows all that it points to
	if (*outcome != PUT_KNOWN) {
		struct key key = KEY_OF(SPACE_INDEX, &entry->sha256);
		joined.entry = *entry;
		TRY(packed_item_write(catalog->transaction, &key, tables,
		                      &joined.manifest_checksum));
	}
	int64_t indexed_at = entry->indexed_at ? entry->indexed_at : time(NULL);
	joined.entry.indexed_at =
	        old.checksum ? LESSER(old.entry.indexed_at, indexed_at) : indexed_at;
	joined.entry.paths = old.entry.paths;
	joined.entry.tags = old.entry.tags;
	joined.entry.tagged_paths = old.entry.tagged_paths;
	return catalog_put_binary(catalog, &joined);
}

static size_t binding_count(const struct run_entry *run)
{
	size_t count = 0;
	VEC_EACH (object, &run->objects)
		count += object->bound;
	return count;
}

bool run_supersedes(const struct run_entry *run, const struct run_entry *old)
{
	if (run->ended_at != old->ended_at)
		return run->ended_at > old->ended_at;
	if (run->analysis != old->analysis)
		return run->analysis > old->analysis;
	return run->ingested_at == old->ingested_at ? binding_count(run) > binding_count(old)
	                                            : run->ingested_at > old->ingested_at;
}

struct error *catalog_join_run(struct catalog *catalog, const struct run_entry *entry,
                               const struct packed_item *tables, enum put_outcome *outcome)
{
	SCOPED(stored_run_free) struct stored_run old = { 0 };
	TRY(catalog_get_run(catalog, &entry->id, &old));
	*outcome = !old.checksum                       ? PUT_ADDED
	           : run_supersedes(entry, &old.entry) ? PUT_REPLACED
	                                               : PUT_KNOWN;
	SCOPED(vec_free) vec_string tags = { 0 };
	join_strings(&tags, &old.entry.tags);
	join_strings(&tags, &entry->tags);
	if (*outcome == PUT_KNOWN && tags.count == old.entry.tags.count)
		return NULL;

	struct stored_run joined = old; // borrows all that it points to
	if (*outcome != PUT_KNOWN) {
		struct key key = KEY_OF(SPACE_RUN_TABLES, &entry->id);
		joined.entry = *entry;
		TRY(packed_item_write(catalog->transaction, &key, tables,
		                      &joined.manifest_checksum));
	}
	joined.entry.tags = tags;
	if (old.checksum)
		TRY(catalog_drop_run(catalog, &old));
	return catalog_add_run(catalog, &joined);
}

struct run_put {
	struct store *store;
	const struct run_entry *entry;
	struct packed_item tables;
	enum put_outcome *outcome;
};

static struct error *put_run(struct catalog *catalog, void *context)
{
	struct run_put *put = context;
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	struct run_entry stamped = *put->entry;
	stamped.analysis = RUN_ANALYSIS;
	// It must be the last even if the clock went back, or a merged store's ran ahead.
	stamped.ingested_at = GREATER((int64_t)now.tv_sec * (int64_t)NS_PER_SECOND + now.tv_nsec,
	                              catalog->root.last_ingested_at + 1);
	if (!put->store->command_at)
		put->store->command_at = stamped.ingested_at;
	stamped.command_at = put->store->command_at;
	return catalog_join_run(catalog, &stamped, &put->tables, put->outcome);
}

void store_set_command(struct store *store, int64_t command_at)
{
	store->command_at = command_at;
}

struct error *store_put_run(struct store *store, const struct run_entry *entry,
                            struct run_tables *tables, enum put_outcome *outcome)
{
	struct run_put put = { .store = store, .entry = entry, .outcome = outcome };
	run_tables_finish(tables, &put.tables);
	struct error *err = store_write(store, packed_item_size(&put.tables), put_run, &put);
	packed_item_free(&put.tables);
	return err;
}

static struct error *add_label(struct catalog *catalog, const struct binary_label *label)
{
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	TRY(catalog_get_binary(catalog, &label->sha256, &binary));
	if (!binary.checksum)
		return NULL; // another process has just removed it
	if (label->path)
		vec_string_insert(&binary.entry.paths, label->path);
	if (label->tags)
		join_strings(&binary.entry.tags, label->tags);
	if (label->path && label->tags)
		VEC_EACH (tag, label->tags)
			vec_string_insert(
			        &binary.entry.tagged_paths,
			        arena_format(&binary.entry.arena, "%s\n%s", *tag, label->path));
	return catalog_put_binary(catalog, &binary);
}

struct error *catalog_put_memo(struct catalog *catalog, const struct key *key, const void *value,
                               size_t size)
{
	SCOPED(value_free) struct value old = { 0 };
	TRY(transaction_get(catalog->transaction, key, &old));
	if (old.found && old.checksum == value_checksum(key, value, size))
		return NULL;
	return transaction_put(catalog->transaction, key, value, size);
}

static struct error *add_memo(struct catalog *catalog, const struct memo *memo)
{
	struct key key = key_of_memo(memo->key);
	if (memo->adds_up) {
		uint64_t hash = value_checksum(&key, memo->value, memo->size);
		key = key_extended(key, &hash, sizeof hash);
	}
	return catalog_put_memo(catalog, &key, memo->value, memo->size);
}

struct binary_writes {
	struct binary_put *puts;
	struct packed_item *tables; // one for each put
	size_t put_count;
	const struct binary_label *labels;
	size_t label_count;
	const struct memo *memos;
	size_t memo_count;
};

static struct error *put_binaries(struct catalog *catalog, void *context)
{
	const struct binary_writes *writes = context;
	for (size_t i = 0; i < writes->put_count; i++) {
		struct binary_put *put = &writes->puts[i];
		struct binary_entry stamped = *put->entry;
		stamped.analysis = INDEX_ANALYSIS;
		TRY(catalog_join_binary(catalog, &stamped, &writes->tables[i], put->replace_equal,
		                        &put->outcome));
	}
	for (size_t i = 0; i < writes->label_count; i++)
		TRY(add_label(catalog, &writes->labels[i]));
	for (size_t i = 0; i < writes->memo_count; i++)
		TRY(add_memo(catalog, &writes->memos[i]));
	return NULL;
}

struct error *store_put_binaries(struct store *store, struct binary_put *puts, size_t count,
                                 const struct binary_label *labels, size_t label_count,
                                 const struct memo *memos, size_t memo_count)
{
	if (!count && !label_count && !memo_count)
		return NULL;
	SCOPED(free_pointer) struct packed_item *tables = xcalloc(count, sizeof *tables);
	size_t expected_bytes = 256 * (label_count + memo_count);
	for (size_t i = 0; i < count; i++) {
		index_tables_finish(puts[i].tables, &tables[i]);
		expected_bytes += packed_item_size(&tables[i]) + 8192;
	}
	struct binary_writes writes = {
		puts, tables, count, labels, label_count, memos, memo_count
	};
	struct error *err = store_write(store, expected_bytes, put_binaries, &writes);
	for (size_t i = 0; i < count; i++)
		packed_item_free(&tables[i]);
	return err;
}

struct amendment {
	const struct binary_entry *entry;
	struct packed_item tables;
};

static struct error *amend_index(struct catalog *catalog, void *context)
{
	const struct amendment *amendment = context;
	enum put_outcome outcome;
	return catalog_join_binary(catalog, amendment->entry, &amendment->tables, true, &outcome);
}

struct error *store_amend_index(struct store *store, const struct binary_entry *entry,
                                struct index_tables *tables)
{
	struct amendment amendment = { entry };
	index_tables_finish(tables, &amendment.tables);
	struct error *err =
	        store_write(store, packed_item_size(&amendment.tables), amend_index, &amendment);
	packed_item_free(&amendment.tables);
	return err;
}
