// Drops runs and binaries. A dry run does the same work, and abandons the transaction.
#include "db/maintenance/maintenance.h"

#include "db/base/note.h"
#include "db/catalog/store_private.h"
#include "db/catalog/twins.h"

static void forget_results(struct removal *removal)
{
	binary_list_free(&removal->removed_binaries);
	run_list_free(&removal->removed_runs);
	run_list_free(&removal->unbound_runs);
}

void removal_free(struct removal *removal)
{
	vec_free(&removal->binaries);
	vec_free(&removal->unused_binaries);
	vec_free(&removal->runs);
	forget_results(removal);
}

// Unbinds `run` from the binaries that go, and says whether it still tells of one of the user's.
static bool unbind(struct run_entry *run, const struct removal *removal)
{
	bool useful = false;
	VEC_EACH (object, &run->objects) {
		VEC_EACH (going, &removal->binaries)
			if (!memcmp(going, &object->sha256, sizeof *going))
				object->bound = object->complete = false;
		useful |= object->bound && !object->system;
	}
	return useful;
}

static struct error *remove_run(struct catalog *catalog, struct removal *removal,
                                const struct run_id *id, bool keep_if_useful)
{
	SCOPED(stored_run_free) struct stored_run run = { 0 };
	struct key tables = KEY_OF(SPACE_RUN_TABLES, id);
	TRY(catalog_get_run(catalog, id, &run));
	if (!run.checksum)
		return NULL;
	TRY(catalog_drop_run(catalog, &run));
	bool keep = keep_if_useful && unbind(&run.entry, removal);
	TRY(keep ? catalog_add_run(catalog, &run)
	         : transaction_delete(catalog->transaction, &tables));
	run_list *results = keep ? &removal->unbound_runs : &removal->removed_runs;
	VEC_PUSH(results, run.entry);
	run.entry = (struct run_entry){ 0 };
	return NULL;
}

static struct error *remove_runs_of(struct catalog *catalog, struct removal *removal,
                                    const struct sha256 *sha256)
{
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	SCOPED(run_list_free) run_list runs = { 0 };
	TRY(catalog_get_binary(catalog, sha256, &binary));
	if (!binary.runs.count)
		return NULL;
	if (!removal->force)
		return error_hint(
		        error_new(ERR_INPUT, "%s: it has %ju run%s", binary_path(&binary.entry),
		                  (uintmax_t)binary.runs.count, plural(binary.runs.count)),
		        "Nothing was removed. --force removes a binary's runs with it.");
	TRY(catalog_list_runs_of(catalog, &binary, 1, &runs));
	VEC_EACH (run, &runs)
		TRY(remove_run(catalog, removal, &run->id, true));
	return NULL;
}

static struct error *remove_if_unused(struct catalog *catalog, struct removal *removal,
                                      const struct sha256 *sha256)
{
	SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
	struct key tables = KEY_OF(SPACE_INDEX, sha256);
	TRY(catalog_get_binary(catalog, sha256, &binary));
	if (!binary.checksum || binary.runs.count)
		return NULL;
	TRY(catalog_drop_binary(catalog, &binary));
	TRY(transaction_delete(catalog->transaction, &tables));
	VEC_PUSH(&removal->removed_binaries, binary.entry);
	binary.entry = (struct binary_entry){ 0 };
	return NULL;
}

static int compare_with_entry(const void *sha256, const void *entry)
{
	return memcmp(sha256, &((const struct binary_entry *)entry)->sha256, SHA256_SIZE);
}

// A binary without runs is still in use as the debug info of a twin that has some.
static struct error *remove_unused(struct catalog *catalog, struct removal *removal)
{
	SCOPED(binary_list_free) binary_list all = { 0 };
	TRY(catalog_list_binaries(catalog, &all));
	if (!all.count)
		return NULL;
	SCOPED(free_pointer) uint32_t *best = catalog_best_twins(&all);
	SCOPED(free_pointer) bool *in_use = xcalloc(all.count, sizeof *in_use); // by best twin
	for (size_t row = 0; row < all.count; row++) {
		SCOPED(stored_binary_free) struct stored_binary binary = { 0 };
		TRY(catalog_get_binary(catalog, &all.items[row].sha256, &binary));
		in_use[best[row]] |= binary.runs.count != 0;
	}
	VEC_EACH (sha256, &removal->unused_binaries) {
		const struct binary_entry *entry =
		        bsearch(sha256, all.items, all.count, sizeof *entry, compare_with_entry);
		if (entry && !in_use[best[entry - all.items]])
			TRY(remove_if_unused(catalog, removal, sha256));
	}
	return NULL;
}

static struct error *find_last_run(struct catalog *catalog)
{
	SCOPED(run_list_free) run_list runs = { 0 };
	TRY(catalog_list_runs(catalog, &runs));
	catalog->root.last_ingested_at = 0;
	catalog->root.last_run = (struct run_id){ 0 };
	VEC_EACH (run, &runs)
		catalog_offer_last_run(catalog, run);
	return NULL;
}

static struct error *remove_all(struct catalog *catalog, void *context)
{
	struct removal *removal = context;
	forget_results(removal);
	VEC_EACH (id, &removal->runs)
		TRY(remove_run(catalog, removal, id, false));
	VEC_EACH (sha256, &removal->binaries) {
		TRY(remove_runs_of(catalog, removal, sha256));
		TRY(remove_if_unused(catalog, removal, sha256));
	}
	TRY(remove_unused(catalog, removal));
	TRY(find_last_run(catalog));
	if (removal->dry_run)
		catalog->transaction->changed = false;
	return NULL;
}

struct error *store_remove(struct store *store, struct removal *removal)
{
	return store_write(store, 0, remove_all, removal);
}
