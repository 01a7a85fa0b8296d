#include "db/tables/run.h"

#include "db/tables/packed.h"

_Static_assert(RUN_PAYLOADS == 8, "tables are stored by number, so a new one goes last");

static const struct table_layout layouts[] = { STRINGS_LAYOUT, RUN_TABLES(TABLE_LAYOUT) };

const struct item_schema run_schema = { layouts, RUN_TABLE_COUNT };

void run_tables_free(struct run_tables *tables)
{
	string_pool_free(&tables->strings);
	RUN_TABLES(TABLE_FREE)
}

void run_tables_finish(struct run_tables *tables, struct packed_item *item)
{
	VEC_RESERVE(&item->tables, RUN_TABLE_COUNT);
	item->tables.count = RUN_TABLE_COUNT;
	packed_table_init(&item->tables.items[RUN_STRINGS], &layouts[RUN_STRINGS],
	                  tables->strings.bytes.items, tables->strings.bytes.count);
#define PACK(id, plural, singular, type, key_size, delta_words)                                    \
	packed_table_init(&item->tables.items[id], &layouts[id], tables->plural.items,             \
	                  tables->plural.count);                                                   \
	vec_free(&tables->plural);
	RUN_TABLES(PACK)
	run_tables_free(tables);
}

static void find_object_sites(struct run *run, uint32_t object_count)
{
	for (uint32_t object = 0; object < object_count; object++)
		VEC_PUSH(&run->object_sites, (struct span){ 0 });
	item_preload(&run->item, RUN_SITES);
	for (uint32_t row = 0; row < run_site_count(run); row++) {
		uint32_t object = run_site(run, row)->object;
		if (object >= object_count)
			continue;
		struct span *span = &run->object_sites.items[object];
		if (!span->count)
			span->first = row;
		span->count = row + 1 - span->first;
	}
}

struct run *run_share(struct run *run, uint32_t object_count)
{
	if (!run->object_sites.count)
		find_object_sites(run, object_count);
	run->users++;
	return run;
}

struct span run_sites_around(const struct run *run, uint32_t object)
{
	if (object < run->object_sites.count)
		return run->object_sites.items[object];
	return (struct span){ 0, run_site_count(run) };
}

static uint32_t watched_before(const struct run *run, uint64_t object)
{
	uint32_t low = 0;
	for (uint32_t high = run_watched_count(run); low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (run_watched(run, middle)->object < object)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct span run_watched_of(const struct run *run, uint32_t object)
{
	uint32_t first = watched_before(run, object);
	return (struct span){ first, watched_before(run, (uint64_t)object + 1) - first };
}
