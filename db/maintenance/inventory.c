#include "db/maintenance/inventory.h"

#include "db/base/text.h"

void problems_free(struct problems *problems)
{
	vec_free(&problems->list);
	arena_free(&problems->arena);
}

void inventory_free(struct inventory *inventory)
{
	VEC_EACH (binary, &inventory->binaries)
		stored_binary_free(binary);
	VEC_EACH (run, &inventory->runs)
		stored_run_free(run);
	VEC_EACH (memo, &inventory->memos)
		vec_free(&memo->value);
	vec_free(&inventory->memos);
	vec_free(&inventory->binaries);
	vec_free(&inventory->runs);
	transaction_end(&inventory->transaction);
}

static bool belongs_to_binary(const struct key *key)
{
	return key->size > SHA256_SIZE &&
	       (key->bytes[0] == SPACE_BINARY || key->bytes[0] == SPACE_INDEX ||
	        key->bytes[0] == SPACE_LINK);
}

static bool belongs_to_run(const struct key *key)
{
	return key->size > RUN_ID_SIZE &&
	       (key->bytes[0] == SPACE_RUN || key->bytes[0] == SPACE_RUN_TABLES);
}

static int compare_with_binary(const void *id, const void *binary)
{
	return memcmp(id, &((const struct stored_binary *)binary)->entry.sha256, SHA256_SIZE);
}

static int compare_with_run(const void *id, const void *run)
{
	return memcmp(id, &((const struct stored_run *)run)->entry.id, RUN_ID_SIZE);
}

const struct stored_binary *inventory_binary(const struct inventory *inventory,
                                             const struct key *key)
{
	if (!belongs_to_binary(key) || !inventory->binaries.count)
		return NULL;
	return bsearch(key->bytes + 1, inventory->binaries.items, inventory->binaries.count,
	               sizeof(struct stored_binary), compare_with_binary);
}

const struct stored_run *inventory_run(const struct inventory *inventory, const struct key *key)
{
	if (!belongs_to_run(key) || !inventory->runs.count)
		return NULL;
	return bsearch(key->bytes + 1, inventory->runs.items, inventory->runs.count,
	               sizeof(struct stored_run), compare_with_run);
}

static struct problem problem_with(const struct inventory *inventory, const struct key *key)
{
	if (!key || (!belongs_to_binary(key) && !belongs_to_run(key)))
		return (struct problem){ .kind = "store" };
	struct arena *arena = &inventory->problems->arena;
	const struct stored_binary *binary = inventory_binary(inventory, key);
	const struct stored_run *run = inventory_run(inventory, key);
	char id[SHA256_HEX_SIZE];
	hex_encode(key->bytes + 1, belongs_to_run(key) ? RUN_ID_SIZE : SHA256_SIZE, id);
	const char *name = binary ? binary_path(&binary->entry) : run ? run->entry.source : NULL;
	return (struct problem){ .kind = belongs_to_run(key) ? "run" : "binary",
		                 .id = arena_string(arena, id),
		                 .name = name ? arena_string(arena, name) : NULL };
}

// One line for each binary or run is enough: it is lost whole.
static bool is_noted(const struct problems *problems, const struct problem *problem)
{
	VEC_EACH (noted, &problems->list)
		if (problem->id ? noted->id && !strcmp(noted->id, problem->id)
		                : !strcmp(noted->text, problem->text))
			return true;
	return false;
}

struct error *inventory_note(struct inventory *inventory, const struct key *key, struct error *err)
{
	struct problems *problems = inventory->problems;
	if (!problems || !err || err->kind != ERR_DAMAGE)
		return err;
	struct problem problem = problem_with(inventory, key);
	problem.text =
	        arena_string(&problems->arena, damage_described(inventory->environment, err));
	if (!is_noted(problems, &problem))
		VEC_PUSH(&problems->list, problem);
	error_free(err);
	return NULL;
}

struct error *inventory_scan(struct inventory *inventory, enum key_space space,
                             value_visitor *visit)
{
	for (unsigned first = 0; first <= UINT8_MAX; first++) {
		struct key prefix = { .size = 2, .bytes = { (uint8_t)space, (uint8_t)first } };
		TRY(inventory_note(
		        inventory, NULL,
		        transaction_scan(&inventory->transaction, &prefix, visit, inventory)));
	}
	return NULL;
}

static struct error *take_binary(void *context, const struct key *key, const struct value *value)
{
	struct inventory *inventory = context;
	struct stored_binary binary = { 0 };
	struct error *err = catalog_decode_binary(&inventory->catalog, key, value, &binary);
	if (err)
		stored_binary_free(&binary);
	else
		VEC_PUSH(&inventory->binaries, binary);
	return inventory_note(inventory, key, err);
}

static struct error *take_run(void *context, const struct key *key, const struct value *value)
{
	struct inventory *inventory = context;
	struct stored_run run = { 0 };
	struct error *err = catalog_decode_run(&inventory->catalog, key, value, &run);
	if (err)
		stored_run_free(&run);
	else
		VEC_PUSH(&inventory->runs, run);
	return inventory_note(inventory, key, err);
}

static struct error *take_memo(void *context, const struct key *key, const struct value *value)
{
	struct inventory *inventory = context;
	if (key->size != ADDING_MEMO_KEY_SIZE || !value->intact)
		return NULL;
	struct stored_memo memo = { *key };
	VEC_APPEND(&memo.value, value->bytes.items, value->bytes.count);
	VEC_PUSH(&inventory->memos, memo);
	return NULL;
}

struct error *inventory_take_memos(struct inventory *inventory)
{
	return inventory_scan(inventory, SPACE_MEMO, take_memo);
}

static struct error *compare_with_root(const struct inventory *inventory)
{
	const struct root *root = &inventory->catalog.root;
	uint64_t unaccounted = 0;
	for (unsigned shelf = 0; shelf < SHELF_COUNT; shelf++)
		unaccounted += root->binary_shelves[shelf] + root->run_shelves[shelf];
	VEC_EACH (binary, &inventory->binaries)
		unaccounted -= binary->checksum;
	VEC_EACH (run, &inventory->runs)
		unaccounted -= run->checksum;
	if (root->binary_count != inventory->binaries.count ||
	    root->run_count != inventory->runs.count)
		return environment_damaged(inventory->transaction.environment,
		                           "%zu of %ju binaries and %zu of %ju runs are listed",
		                           inventory->binaries.count, (uintmax_t)root->binary_count,
		                           inventory->runs.count, (uintmax_t)root->run_count);
	return unaccounted ? environment_damaged(inventory->transaction.environment,
	                                         "an entry is out of date")
	                   : NULL;
}

struct error *inventory_take(struct store *store, struct problems *problems,
                             struct inventory *inventory)
{
	inventory->problems = problems;
	inventory->environment = &store->environment;
	store->environment.suspect = problems != NULL;
	struct error *err = environment_attach(&store->environment);
	if (!err && !store->environment.lmdb)
		return store_missing(store);
	if (!err)
		err = transaction_begin_read(&store->environment, &inventory->transaction);
	if (err) {
		transaction_end(&inventory->transaction);
		return inventory_note(inventory, NULL, err);
	}
	// One pass over a sound store costs less than a check at each lookup.
	if (problems) {
		err = transaction_audit(&inventory->transaction);
		store->environment.suspect = err != NULL;
		TRY(inventory_note(inventory, NULL, err));
	}
	err = catalog_open(&inventory->transaction, &inventory->catalog);
	inventory->has_root = !err;
	TRY(inventory_note(inventory, NULL, err));
	TRY(inventory_scan(inventory, SPACE_BINARY, take_binary));
	TRY(inventory_scan(inventory, SPACE_RUN, take_run));
	return inventory->has_root ? inventory_note(inventory, NULL, compare_with_root(inventory))
	                           : NULL;
}
