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
