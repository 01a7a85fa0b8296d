// What the files of db/ share about an open store.
#pragma once

#include "db/catalog/catalog.h"

// The store at one moment. Open items keep theirs alive.
struct snapshot {
	struct transaction transaction;
	struct catalog catalog;
	atomic_uint users;
};

struct store {
	struct environment environment;
	struct snapshot *fixed; // a reader's; a writer takes a new one for each question
	bool unsealed;          // it has written
};

MUST_USE struct error *snapshot_take(struct store *store, struct snapshot **snapshot);
void snapshot_release(struct snapshot **snapshot); // NULL is fine

typedef struct error *catalog_change(struct catalog *catalog, void *context);

// One transaction, which creates the store if need be. `change` may be run more than once.
MUST_USE struct error *store_write(struct store *store, size_t expected_bytes,
                                   catalog_change *change, void *context);

MUST_USE NEVER_NULL struct error *store_missing(const struct store *store);

// Of two indexes of one binary, the one of higher rank is kept.
unsigned binary_rank(const struct binary_entry *entry);

// Of two runs with one id, the later is kept; of two copies of one, that with more bindings.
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

// Opens the item under `key`, whose manifest has `checksum`.
MUST_USE struct error *item_open(struct snapshot *snapshot, const struct key *key,
                                 uint64_t checksum, struct item *item);
void item_close(struct item *item); // a zeroed one is fine

// For a writer that opens a "binary" or "run" after another process has removed it.
MUST_USE NEVER_NULL struct error *item_gone(const struct store *store, const char *kind);
