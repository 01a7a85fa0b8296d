#include "db/catalog/twins.h"

static bool names_more(const struct binary_entry *one, const struct binary_entry *other)
{
	if (one->debug_level != other->debug_level)
		return one->debug_level > other->debug_level;
	return binary_compare_indexes(one, other) > 0;
}

uint32_t *catalog_best_twins(const binary_list *catalog)
{
	const struct binary_entry *entries = catalog->items;
	SCOPED(map_free) struct map first_rows = { 0 };
	SCOPED(free_pointer) uint32_t *first = xmalloc_array(catalog->count, sizeof *first);
	uint32_t *best = xmalloc_array(catalog->count, sizeof *best);
	for (uint32_t row = 0; row < catalog->count; row++) {
		const struct build_id *id = &entries[row].build_id;
		uint64_t key =
		        hash_combine(hash_bytes(id->bytes, id->size), entries[row].code_digest);
		best[row] = row;
		// Builds whose keys collide take neighbouring ones.
		do
			first[row] = id->size ? map_intern(&first_rows, key++, row) : row;
		while (!binaries_are_twins(&entries[row], &entries[first[row]]));
		if (names_more(&entries[row], &entries[best[first[row]]]))
			best[first[row]] = row;
	}
	for (uint32_t row = 0; row < catalog->count; row++)
		best[row] = best[first[row]];
	return best;
}
