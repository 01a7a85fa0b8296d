// Opening a store and reading its catalog. store_write.c has the writes.
#include "db/catalog/store_private.h"

#include "db/base/hash.h"
#include "db/lmdb/pid_lock.h"

void snapshot_release(struct snapshot **snapshot)
{
	if (*snapshot && !(*snapshot)->is_fixed) {
		struct environment *environment = (*snapshot)->transaction.environment;
		transaction_end(&(*snapshot)->transaction);
		pthread_mutex_unlock(&environment->lock);
		free(*snapshot);
	}
	*snapshot = NULL;
}

struct error *snapshot_take(struct store *store, struct snapshot **snapshot)
{
	*snapshot = store->fixed;
	if (store->fixed)
		return NULL;
	struct snapshot *taken = xcalloc(1, sizeof *taken);
	taken->transaction.environment = &store->environment;
	pthread_mutex_lock(&store->environment.lock);
	struct error *err = environment_attach(&store->environment);
	if (!err)
		err = transaction_begin_read(&store->environment, &taken->transaction);
	if (!err)
		err = catalog_open(&taken->transaction, &taken->catalog);
	if (err)
		snapshot_release(&taken);
	*snapshot = taken;
	return err;
}

struct error *store_missing(const struct store *store)
{
	return error_hint(
	        error_new(ERR_SYSTEM, "%s: there is no store yet", store_directory(store)),
	        "Make one with `sledmap record -- COMMAND` or `sledmap index BINARY`, or name "
	        "another with --db.");
}

static struct error *take_first_snapshot(struct store *store, enum store_access access)
{
	SCOPED(snapshot_release) struct snapshot *first = NULL;
	TRY(snapshot_take(store, &first));
	if (!first->transaction.handle && access != STORE_CREATE)
		return store_missing(store);
	if (access == STORE_READ) {
		store->fixed = first;
		first->is_fixed = true;
		pthread_mutex_unlock(&store->environment.lock);
	}
	return NULL;
}

struct error *store_prepare_process(const vec_string *directories, bool always_fork)
{
	return pid_lock_or_fork(directories, always_fork);
}

struct error *store_open(const char *directory, enum store_access access, struct store **store)
{
	*store = xcalloc(1, sizeof **store);
	environment_init(&(*store)->environment, directory,
	                 access == STORE_UPDATE || access == STORE_CREATE);
	struct error *err = access == STORE_INSPECT ? NULL : take_first_snapshot(*store, access);
	if (err)
		store_close(store);
	return err;
}

static struct error *rewrite_root(struct catalog *catalog, void *unused)
{
	(void)unused;
	return catalog_save(catalog);
}

// LMDB keeps the last two commits, and when the header of the newer is damaged it silently takes
// the older. A last commit that changes nothing makes them the same.
static void seal(struct store *store)
{
	struct error *err = store_write(store, 0, rewrite_root, NULL);
	if (err)
		mdb_env_sync(store->environment.lmdb, true);
	error_free(err);
}

void store_close(struct store **store)
{
	if (!*store)
		return;
	if ((*store)->fixed)
		transaction_end(&(*store)->fixed->transaction);
	free((*store)->fixed);
	if ((*store)->unsealed && (*store)->environment.lmdb)
		seal(*store);
	environment_free(&(*store)->environment);
	free(*store);
	*store = NULL;
}

const char *store_directory(const struct store *store)
{
	return store->environment.directory;
}

void binary_list_free(binary_list *binaries)
{
	VEC_EACH (binary, binaries)
		binary_entry_free(binary);
	vec_free(binaries);
}

void run_list_free(run_list *runs)
{
	VEC_EACH (run, runs)
		run_entry_free(run);
	vec_free(runs);
}

struct error *store_list_binaries(struct store *store, binary_list *binaries)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	TRY(snapshot_take(store, &snapshot));
	return catalog_list_binaries(&snapshot->catalog, binaries);
}

struct error *store_get_binary(struct store *store, const struct sha256 *sha256,
                               struct binary_entry *entry, bool *found)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	TRY(snapshot_take(store, &snapshot));
	TRY(catalog_get_binary(&snapshot->catalog, sha256, &binary));
	*found = binary.checksum != 0;
	*entry = binary.entry;
	binary.entry = (struct binary_entry){ 0 };
	return NULL;
}

struct error *store_list_runs(struct store *store, const struct sha256 *binary, run_list *runs)
{
	if (binary)
		return store_list_runs_of_any(store, binary, 1, runs);
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	TRY(snapshot_take(store, &snapshot));
	return catalog_list_runs(&snapshot->catalog, runs);
}

static int compare_runs(const void *left, const void *right)
{
	const struct run_entry *one = left, *other = right;
	return memcmp(&one->id, &other->id, sizeof one->id);
}

struct error *store_list_runs_of_any(struct store *store, const struct sha256 *binaries,
                                     size_t count, run_list *runs)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	TRY(snapshot_take(store, &snapshot));
	SCOPED(free_pointer) struct stored_binary *stored = xcalloc(count, sizeof *stored);
	struct error *err = NULL;
	size_t found = 0;
	for (size_t i = 0; i < count && !err; i++) {
		err = catalog_get_binary(&snapshot->catalog, &binaries[i], &stored[found]);
		found += stored[found].checksum != 0;
	}
	if (!err)
		err = catalog_list_runs_of(&snapshot->catalog, stored, found, runs);
	for (size_t i = 0; i < count; i++)
		stored_binary_free(&stored[i]);
	if (found > 1)
		VEC_SORT(runs, compare_runs);
	return err;
}

// With NULL, the last one.
static struct error *get_run(struct store *store, const struct run_id *id, struct run_entry *entry,
                             bool *found)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	SCOPED(stored_run_free) struct stored_run run = { 0 };
	TRY(snapshot_take(store, &snapshot));
	TRY(catalog_get_run(&snapshot->catalog, id ? id : &snapshot->catalog.root.last_run, &run));
	*found = run.checksum != 0;
	*entry = run.entry;
	run.entry = (struct run_entry){ 0 };
	return NULL;
}

struct error *store_get_run(struct store *store, const struct run_id *id, struct run_entry *entry,
                            bool *found)
{
	return get_run(store, id, entry, found);
}

struct error *store_last_run(struct store *store, struct run_entry *entry, bool *found)
{
	return get_run(store, NULL, entry, found);
}

struct key key_of_memo(const char *name)
{
	XXH128_canonical_t hash;
	XXH128_canonicalFromHash(&hash, XXH3_128bits(name, strlen(name)));
	return key_extended(key_of_space(SPACE_MEMO), &hash, sizeof hash);
}

struct error *store_get_memo(struct store *store, const char *key, vec_u8 *value)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	SCOPED(value_free) struct value stored = { 0 };
	struct key hashed = key_of_memo(key);
	value->count = 0;
	TRY(snapshot_take(store, &snapshot));
	TRY(transaction_get(&snapshot->transaction, &hashed, &stored));
	VEC_APPEND(value, stored.bytes.items, stored.bytes.count);
	return NULL;
}

struct memo_listing {
	struct arena *arena;
	vec_string *values;
};

static struct error *list_memo(void *context, const struct key *key, const struct value *value)
{
	(void)key;
	struct memo_listing *listing = context;
	if (value->intact && value->bytes.count)
		VEC_PUSH(listing->values,
		         arena_substring(listing->arena, (const char *)value->bytes.items,
		                         value->bytes.count));
	return NULL;
}

struct error *store_list_memos(struct store *store, const char *key, struct arena *arena,
                               vec_string *values)
{
	SCOPED(snapshot_release) struct snapshot *snapshot = NULL;
	struct key prefix = key_of_memo(key);
	TRY(snapshot_take(store, &snapshot));
	return transaction_scan(&snapshot->transaction, &prefix, list_memo,
	                        &(struct memo_listing){ arena, values });
}
