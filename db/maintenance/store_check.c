// Reads every key of a store, and follows every reference.
#include "db/maintenance/inventory.h"
#include "db/tables/references.h"

static struct error *damaged(const struct inventory *inventory, const struct key *key,
                             const char *fault)
{
	return value_damaged(inventory->transaction.environment, key, fault);
}

static struct error *check_item(struct inventory *inventory, const struct key *key,
                                uint64_t checksum)
{
	SCOPED(packed_item_free) struct packed_item item = { 0 };
	TRY(packed_item_read(&inventory->transaction, key, checksum, &item));
	TRY(packed_item_load(&inventory->transaction, key, &item));
	SCOPED(free_string) char *fault = references_check(schema_of(key), &item);
	return fault ? damaged(inventory, key, fault) : NULL;
}

static struct error *check_binary(struct inventory *inventory, const struct stored_binary *binary)
{
	struct key key = KEY_OF(SPACE_INDEX, &binary->entry.sha256);
	return inventory_note(inventory, &key,
	                      check_item(inventory, &key, binary->manifest_checksum));
}

// The binaries themselves are sound if only their lists of runs are not.
static struct error *check_links(struct inventory *inventory)
{
	SCOPED(run_list_free) run_list runs = { 0 };
	return inventory_note(inventory, NULL,
	                      catalog_list_runs_of(&inventory->catalog, inventory->binaries.items,
	                                           inventory->binaries.count, &runs));
}

static struct error *check_run(struct inventory *inventory, const struct stored_run *run)
{
	struct key key = KEY_OF(SPACE_RUN_TABLES, &run->entry.id);
	TRY(inventory_note(inventory, &key, check_item(inventory, &key, run->manifest_checksum)));
	VEC_EACH (object, &run->entry.objects) {
		struct key binary = KEY_OF(SPACE_BINARY, &object->sha256);
		if (object->bound && !inventory_binary(inventory, &binary))
			TRY(inventory_note(inventory, &binary,
			                   damaged(inventory, &binary, "is missing")));
	}
	return NULL;
}

// Any key but an entry's: it must be intact, and what it belongs to must be there.
static struct error *check_key(void *context, const struct key *key, const struct value *value)
{
	struct inventory *inventory = context;
	bool holds_tables = key->bytes[0] == SPACE_INDEX || key->bytes[0] == SPACE_RUN_TABLES;
	bool owned = key->bytes[0] == SPACE_MEMO || inventory_binary(inventory, key) ||
	             inventory_run(inventory, key);
	if (value->intact && owned)
		return NULL;
	return inventory_note(
	        inventory, holds_tables ? key : NULL,
	        damaged(inventory, key, value->intact ? "has no entry" : "fails its checksum"));
}

static struct error *count_key(void *count, const struct key *key, const struct value *value)
{
	(void)key, (void)value;
	++*(uint64_t *)count;
	return NULL;
}

static struct error *check_root(struct inventory *inventory)
{
	const struct root *root = &inventory->catalog.root;
	struct key key = key_of_space(SPACE_ROOT), last = KEY_OF(SPACE_RUN, &root->last_run);
	uint64_t keys = 0;
	TRY(transaction_scan(&inventory->transaction, &(struct key){ 0 }, count_key, &keys));
	if (keys != root->key_count)
		return damaged(inventory, &key, "counts keys that are not there");
	if (root->run_count && !inventory_run(inventory, &last))
		return damaged(inventory, &key, "names a last run that is not there");
	return NULL;
}

struct error *store_check(struct store *store, struct problems *problems,
                          struct store_totals *totals)
{
	static const enum key_space spaces[] = { SPACE_INDEX, SPACE_LINK, SPACE_MEMO,
		                                 SPACE_RUN_TABLES };
	SCOPED(inventory_free) struct inventory inventory = { 0 };
	store->environment.fault_kind = ERR_GATE;
	TRY(inventory_take(store, problems, &inventory));
	VEC_EACH (binary, &inventory.binaries)
		TRY(check_binary(&inventory, binary));
	TRY(check_links(&inventory));
	VEC_EACH (run, &inventory.runs)
		TRY(check_run(&inventory, run));
	for (size_t i = 0; i < COUNT_OF(spaces); i++)
		TRY(inventory_scan(&inventory, spaces[i], check_key));
	*totals = (struct store_totals){ inventory.binaries.count, inventory.runs.count,
		                         environment_file_size(&store->environment) };
	return inventory.has_root && !problems->list.count
	               ? inventory_note(&inventory, NULL, check_root(&inventory))
	               : NULL;
}
