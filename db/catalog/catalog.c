#include "db/catalog/catalog.h"

#include "db/base/text.h"

#define MAGIC "sledmap"

static unsigned shelf_of(const struct key *key)
{
	return key->bytes[1] >> (8 - SHELF_BITS);
}

static uint64_t *shelves_of(struct catalog *catalog, const struct key *key)
{
	struct root *root = &catalog->root;
	return key->bytes[0] == SPACE_BINARY ? root->binary_shelves : root->run_shelves;
}

void catalog_init(struct transaction *transaction, struct catalog *catalog)
{
	*catalog = (struct catalog){ transaction, { .magic = MAGIC, .format = STORE_FORMAT } };
}

struct error *catalog_open(struct transaction *transaction, struct catalog *catalog)
{
	catalog_init(transaction, catalog);
	if (!transaction->handle)
		return NULL;
	struct key key = key_of_space(SPACE_ROOT);
	SCOPED(value_free) struct value value = { 0 };
	TRY(transaction_get(transaction, &key, &value));
	if (!value.found)
		return value_damaged(transaction->environment, &key, "is missing");
	struct root *root = &catalog->root;
	memcpy(root, value.bytes.items, LESSER(value.bytes.count, sizeof *root));
	if (root->format > STORE_FORMAT)
		return error_hint(error_new(ERR_SYSTEM,
		                            "%s: the store has format %u, and this sledmap reads "
		                            "formats up to %u",
		                            transaction->environment->directory, root->format,
		                            STORE_FORMAT),
		                  "Upgrade sledmap, or name another store with --db.");
	if (value.bytes.count != sizeof *root ||
	    root->key_count != transaction_key_count(transaction))
		return value_damaged(transaction->environment, &key, "does not match the store");
	return NULL;
}

struct error *catalog_save(struct catalog *catalog)
{
	struct key key = key_of_space(SPACE_ROOT);
	// Only a new file lacks the root, and that has no key at all.
	catalog->root.key_count = GREATER(transaction_key_count(catalog->transaction), 1U);
	return transaction_put(catalog->transaction, &key, &catalog->root, sizeof catalog->root);
}

static struct error *list_damaged(const struct catalog *catalog, const struct key *key)
{
	return environment_damaged(catalog->transaction->environment,
	                           "the list of %s has lost an entry",
	                           key->bytes[0] == SPACE_BINARY ? "binaries" : "runs");
}

static struct error *add_checksum(void *sum, const struct key *key, const struct value *value)
{
	(void)key;
	*(uint64_t *)sum += value->checksum;
	return NULL;
}

// Reads an entry, and shows by its shelf that the value, or the lack of one, is the truth.
static struct error *get_entry(struct catalog *catalog, const struct key *key, struct value *value)
{
	TRY(transaction_get(catalog->transaction, key, value));
	_Atomic uint64_t *sound = key->bytes[0] == SPACE_BINARY ? &catalog->sound_binary_shelves
	                                                        : &catalog->sound_run_shelves;
	uint64_t sum = 0, bit = (uint64_t)1 << shelf_of(key);
	if (*sound & bit)
		return NULL;
	struct key prefix = { .size = 2, .bytes = { key->bytes[0] } };
	for (unsigned low = 0; low < 256 / SHELF_COUNT; low++) {
		prefix.bytes[1] = (uint8_t)(shelf_of(key) << (8 - SHELF_BITS) | low);
		TRY(transaction_scan(catalog->transaction, &prefix, add_checksum, &sum));
	}
	if (sum != shelves_of(catalog, key)[shelf_of(key)])
		return list_damaged(catalog, key);
	*sound |= bit;
	return NULL;
}

struct error *catalog_decode_binary(struct catalog *catalog, const struct key *key,
                                    const struct value *value, struct stored_binary *binary)
{
	if (!value->intact)
		return value_damaged(catalog->transaction->environment, key, "fails its checksum");
	if (key->size != 1 + SHA256_SIZE ||
	    !binary_decode(value->bytes.items, value->bytes.count, binary))
		return value_damaged(catalog->transaction->environment, key, "is malformed");
	memcpy(binary->entry.sha256.bytes, key->bytes + 1, SHA256_SIZE);
	binary->checksum = value->checksum;
	return NULL;
}

struct error *catalog_decode_run(struct catalog *catalog, const struct key *key,
                                 const struct value *value, struct stored_run *run)
{
	if (!value->intact)
		return value_damaged(catalog->transaction->environment, key, "fails its checksum");
	if (key->size != 1 + RUN_ID_SIZE ||
	    !run_decode(value->bytes.items, value->bytes.count, run))
		return value_damaged(catalog->transaction->environment, key, "is malformed");
	memcpy(run->entry.id.bytes, key->bytes + 1, RUN_ID_SIZE);
	run->checksum = value->checksum;
	return NULL;
}

struct error *catalog_get_binary(struct catalog *catalog, const struct sha256 *sha256,
                                 struct stored_binary *binary)
{
	struct key key = KEY_OF(SPACE_BINARY, sha256);
	SCOPED(value_free) struct value value = { 0 };
	TRY(get_entry(catalog, &key, &value));
	return value.found ? catalog_decode_binary(catalog, &key, &value, binary) : NULL;
}

struct error *catalog_get_run(struct catalog *catalog, const struct run_id *id,
                              struct stored_run *run)
{
	struct key key = KEY_OF(SPACE_RUN, id);
	SCOPED(value_free) struct value value = { 0 };
	TRY(get_entry(catalog, &key, &value));
	return value.found ? catalog_decode_run(catalog, &key, &value, run) : NULL;
}

struct error *catalog_get_listed_run(struct catalog *catalog, const struct run_id *id,
                                     struct stored_run *run)
{
	struct key key = KEY_OF(SPACE_RUN, id);
	SCOPED(value_free) struct value value = { 0 };
	TRY(transaction_get(catalog->transaction, &key, &value));
	return value.found ? catalog_decode_run(catalog, &key, &value, run)
	                   : catalog_get_run(catalog, id, run);
}

struct listing {
	struct catalog *catalog;
	binary_list *binaries;
	run_list *runs;
	struct tally seen;
};

static void tally_add(struct tally *tally, uint64_t checksum)
{
	tally->count++;
	tally->digest += checksum;
}

static struct error *list_binary(void *context, const struct key *key, const struct value *value)
{
	struct listing *listing = context;
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	TRY(catalog_decode_binary(listing->catalog, key, value, &binary));
	tally_add(&listing->seen, binary.checksum);
	VEC_PUSH(listing->binaries, binary.entry);
	binary.entry = (struct binary_entry){ 0 };
	return NULL;
}

static struct error *list_run(void *context, const struct key *key, const struct value *value)
{
	struct listing *listing = context;
	SCOPED(stored_run_free) struct stored_run run = { 0 };
	TRY(catalog_decode_run(listing->catalog, key, value, &run));
	tally_add(&listing->seen, run.checksum);
	VEC_PUSH(listing->runs, run.entry);
	run.entry = (struct run_entry){ 0 };
	return NULL;
}

static struct error *list_space(struct listing *listing, enum key_space space, value_visitor *visit)
{
	struct key prefix = key_of_space(space);
	TRY(transaction_scan(listing->catalog->transaction, &prefix, visit, listing));
	uint64_t digest = 0;
	for (unsigned shelf = 0; shelf < SHELF_COUNT; shelf++)
		digest += shelves_of(listing->catalog, &prefix)[shelf];
	return digest == listing->seen.digest ? NULL : list_damaged(listing->catalog, &prefix);
}

struct error *catalog_list_binaries(struct catalog *catalog, binary_list *binaries)
{
	VEC_RESERVE(binaries, catalog->root.binary_count);
	return list_space(&(struct listing){ catalog, binaries }, SPACE_BINARY, list_binary);
}

struct error *catalog_list_runs(struct catalog *catalog, run_list *runs)
{
	VEC_RESERVE(runs, catalog->root.run_count);
	return list_space(&(struct listing){ catalog, .runs = runs }, SPACE_RUN, list_run);
}

struct link_walk {
	struct listing listing;
	struct map listed; // rows of `listing.runs` by the hash of their id
	vec_u64 checksums; // of those rows, from `first_row` on
	size_t first_row;
};

static struct error *follow_link(void *context, const struct key *link, const struct value *empty)
{
	struct link_walk *walk = context;
	struct listing *listing = &walk->listing;
	struct transaction *transaction = listing->catalog->transaction;
	if (!empty->intact || link->size != 1 + SHA256_SIZE + RUN_ID_SIZE)
		return value_damaged(transaction->environment, link, "fails its checksum");
	const uint8_t *id = link->bytes + 1 + SHA256_SIZE;
	uint32_t fresh = (uint32_t)listing->runs->count, row;
	// Ids whose hashes collide take neighbouring keys.
	for (uint64_t hash = hash_bytes(id, RUN_ID_SIZE);
	     (row = map_intern(&walk->listed, hash, fresh)) != fresh; hash++) {
		if (!memcmp(&listing->runs->items[row].id, id, RUN_ID_SIZE)) {
			tally_add(&listing->seen, walk->checksums.items[row - walk->first_row]);
			return NULL;
		}
	}
	struct key key = key_extended(key_of_space(SPACE_RUN), id, RUN_ID_SIZE);
	SCOPED(value_free) struct value value = { 0 };
	TRY(transaction_get(transaction, &key, &value));
	if (!value.found)
		return value_damaged(transaction->environment, &key, "is missing");
	VEC_PUSH(&walk->checksums, value.checksum);
	return list_run(listing, &key, &value);
}

static void link_walk_free(struct link_walk *walk)
{
	map_free(&walk->listed);
	vec_free(&walk->checksums);
}

struct error *catalog_list_runs_of(struct catalog *catalog, const struct stored_binary *binaries,
                                   size_t count, run_list *runs)
{
	SCOPED(link_walk_free)
	struct link_walk walk = { { catalog, .runs = runs }, .first_row = runs->count };
	for (const struct stored_binary *binary = binaries; binary < binaries + count; binary++) {
		struct key links = KEY_OF(SPACE_LINK, &binary->entry.sha256);
		walk.listing.seen = (struct tally){ 0 };
		TRY(transaction_scan(catalog->transaction, &links, follow_link, &walk));
		if (memcmp(&walk.listing.seen, &binary->runs, sizeof binary->runs) != 0)
			return value_damaged(catalog->transaction->environment, &links,
			                     "has lost a run");
	}
	return NULL;
}

// Moves the root's tallies from the value with checksum `old` to that with `new`; 0 is no value.
static void retally(struct catalog *catalog, const struct key *key, uint64_t old, uint64_t new)
{
	struct root *root = &catalog->root;
	uint64_t *count = key->bytes[0] == SPACE_BINARY ? &root->binary_count : &root->run_count;
	*count = *count + (new != 0) - (old != 0);
	shelves_of(catalog, key)[shelf_of(key)] += new - old;
}

static struct error *put_entry(struct catalog *catalog, const struct key *key, const vec_u8 *value,
                               uint64_t *checksum)
{
	uint64_t old = *checksum;
	*checksum = value_checksum(key, value->items, value->count);
	if (*checksum == old)
		return NULL;
	retally(catalog, key, old, *checksum);
	return transaction_put(catalog->transaction, key, value->items, value->count);
}

struct error *catalog_put_binary(struct catalog *catalog, struct stored_binary *binary)
{
	struct key key = KEY_OF(SPACE_BINARY, &binary->entry.sha256);
	SCOPED(vec_free) vec_u8 value = { 0 };
	binary_encode(binary, &value);
	return put_entry(catalog, &key, &value, &binary->checksum);
}

struct error *catalog_drop_binary(struct catalog *catalog, const struct stored_binary *binary)
{
	struct key key = KEY_OF(SPACE_BINARY, &binary->entry.sha256);
	retally(catalog, &key, binary->checksum, 0);
	return transaction_delete(catalog->transaction, &key);
}

static struct error *set_link(struct catalog *catalog, const struct stored_run *run,
                              const struct run_object *object, bool linked)
{
	struct key link =
	        key_extended(KEY_OF(SPACE_LINK, &object->sha256), &run->entry.id, RUN_ID_SIZE);
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	TRY(catalog_get_binary(catalog, &object->sha256, &binary));
	if (!binary.checksum)
		return error_hint(error_new(ERR_INPUT,
		                            "the run's binary %s is no longer in the store",
		                            object->name ? object->name : ""),
		                  "Index it, then run the command again.");
	if (linked) {
		tally_add(&binary.runs, run->checksum);
		TRY(transaction_put(catalog->transaction, &link, "", 0));
	} else {
		binary.runs.count--;
		binary.runs.digest -= run->checksum;
		TRY(transaction_delete(catalog->transaction, &link));
	}
	return catalog_put_binary(catalog, &binary);
}

static int compare_objects(const void *left, const void *right)
{
	const struct run_object *one = left, *other = right;
	return memcmp(&one->sha256, &other->sha256, sizeof one->sha256);
}

static struct error *set_links(struct catalog *catalog, const struct stored_run *run, bool linked)
{
	SCOPED(vec_free) VEC(struct run_object) bound = { 0 };
	VEC_EACH (object, &run->entry.objects)
		if (object->bound)
			VEC_PUSH(&bound, *object);
	VEC_SORT(&bound, compare_objects);
	VEC_EACH (object, &bound)
		if (object == bound.items || compare_objects(object - 1, object))
			TRY(set_link(catalog, run, object, linked));
	return NULL;
}

void catalog_offer_last_run(struct catalog *catalog, const struct run_entry *run)
{
	struct root *root = &catalog->root;
	if (run->ingested_at < root->last_ingested_at ||
	    (run->ingested_at == root->last_ingested_at &&
	     memcmp(&run->id, &root->last_run, RUN_ID_SIZE) < 0))
		return;
	root->last_ingested_at = run->ingested_at;
	root->last_run = run->id;
}

struct error *catalog_add_run(struct catalog *catalog, struct stored_run *run)
{
	struct key key = KEY_OF(SPACE_RUN, &run->entry.id);
	SCOPED(vec_free) vec_u8 value = { 0 };
	run_encode(run, &value);
	run->checksum = 0;
	TRY(put_entry(catalog, &key, &value, &run->checksum));
	catalog_offer_last_run(catalog, &run->entry);
	return set_links(catalog, run, true);
}

struct error *catalog_drop_run(struct catalog *catalog, const struct stored_run *run)
{
	struct key key = KEY_OF(SPACE_RUN, &run->entry.id);
	retally(catalog, &key, run->checksum, 0);
	TRY(transaction_delete(catalog->transaction, &key));
	return set_links(catalog, run, false);
}
