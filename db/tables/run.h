// One run's tables: `run_tables` while they are built, `run` when they are read.
//
// Each table of records/run.h has accessors named after its singular: run_site(run, row),
// run_site_span(run, span), run_site_count(run).
#pragma once

#include "db/base/error.h"
#include "db/base/string_pool.h"
#include "db/records/entries.h"
#include "db/records/run.h"
#include "db/tables/item.h"

enum run_table { RUN_STRINGS, RUN_TABLES(TABLE_ID) RUN_TABLE_COUNT };

// A zeroed one is empty.
struct run_tables {
	struct string_pool strings;
	RUN_TABLES(TABLE_VEC)
};

void run_tables_free(struct run_tables *tables);

struct run {
	struct item item;
	atomic_uint users;
	VEC(struct span) object_sites; // for each object, once it is shared
};

// Gives one more reference to the run, to be closed like the first. The first call prepares it for
// many questions about single objects, and is not for several threads.
struct run *run_share(struct run *run, uint32_t object_count);

// Rows of `sites` that include all those of one object, and perhaps others.
struct span run_sites_around(const struct run *run, uint32_t object);

// The rows of `watched` for one object.
struct span run_watched_of(const struct run *run, uint32_t object);

// False if the release that ingested the run did not know the table. It then reads as empty.
static inline bool run_has_table(const struct run *run, enum run_table table)
{
	return !run->item.tables[table].omitted;
}

#define RUN_ACCESSORS(id, plural, singular, type, key_size, delta_words)                           \
	ITEM_ACCESSORS(run, id, singular, type)
RUN_TABLES(RUN_ACCESSORS)

static inline const char *run_string(const struct run *run, uint32_t offset)
{
	return item_string(&run->item, offset);
}
