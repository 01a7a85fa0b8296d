// Brings a store of an earlier format to the present one. Readers need none of this: they decode
// every format as it is.
#include "db/catalog/store_private.h"

// Format 1 held the arguments of recorded commands. Decoding drops them.
static struct error *rewrite_runs(struct catalog *catalog)
{
	SCOPED(run_list_free) run_list runs = { 0 };
	TRY(catalog_list_runs(catalog, &runs));
	VEC_EACH (listed, &runs) {
		SCOPED(stored_run_free) struct stored_run run = { 0 };
		TRY(catalog_get_listed_run(catalog, &listed->id, &run));
		TRY(catalog_drop_run(catalog, &run));
		TRY(catalog_add_run(catalog, &run));
	}
	return NULL;
}

struct error *catalog_migrate(struct catalog *catalog)
{
	if (catalog->root.format == STORE_FORMAT)
		return NULL;
	TRY(rewrite_runs(catalog));
	catalog->root.format = STORE_FORMAT;
	return catalog_save(catalog);
}
