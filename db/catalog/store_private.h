// What the files of db/ share about an open store.
#pragma once

#include "db/catalog/catalog.h"

// The store at one moment. A reader has one for as long as it is open. A writer's keeps the other
// threads out, and is released before a write: the map cannot grow while a transaction is open.
struct snapshot {
	struct transaction transaction;
	struct catalog catalog;
	bool is_fixed;
};

struct store {
	struct environment environment;
	struct snapshot *fixed; // a reader's; a writer takes a new one for each question
	bool unsealed;          // it has written
	int64_t command_at;     // when it was given its first run; 0 until then
};

MUST_USE struct error *snapshot_take(struct store *store, struct snapshot **snapshot);
void snapshot_release(struct snapshot **snapshot); // NULL is fine

typedef struct error *catalog_change(struct catalog *catalog, void *context);

// One transaction, which creates the store if need be. `change` may be run more than once.
MUST_USE struct error *store_write(struct store *store, size_t expected_bytes,
                                   catalog_change *change, void *context);

MUST_USE NEVER_NULL struct error *store_missing(const struct store *store);

// Brings the store to the present format, within the transaction of its first write.
MUST_USE struct error *catalog_migrate(struct catalog *catalog);

// Of two runs with one id, the later state is kept, else that of the newer analysis, else the
// later ingest; of two copies of one, that with more bindings.
bool run_supersedes(const struct run_entry *run, const struct run_entry *old);

// The steps of store_put_binaries() and store_put_run(). A run is stored with the time it has.
// `tables` are not looked at when the stored ones are kept.
MUST_USE struct error *catalog_join_binary(struct catalog *catalog,
                                           const struct binary_entry *entry,
                                           const struct packed_item *tables, bool replace_equal,
                                           enum put_outcome *outcome);
MUST_USE struct error *catalog_join_run(struct catalog *catalog, const struct run_entry *entry,
                                        const struct packed_item *tables,
                                        enum put_outcome *outcome);

struct key key_of_memo(const char *name);

// The key of a memo that adds up goes on with a hash of its value.
enum { ADDING_MEMO_KEY_SIZE = 1 + 16 + 8 };

// Writes nothing if it is there already.
MUST_USE struct error *catalog_put_memo(struct catalog *catalog, const struct key *key,
                                        const void *value, size_t size);
