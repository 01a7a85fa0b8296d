// The root record, the entries of binaries and runs, and the links between them. Private to db/.
//
// Checksums form a chain: the root tallies the entries, a binary's entry tallies its runs, an
// entry names its manifest, and a manifest its chunks. So a key that is lost, or that an old page
// brings back, is damage and never a different answer.
#pragma once

#include "db/catalog/entry_codec.h"
#include "db/catalog/store.h"
#include "db/tables/packed.h"

// Entries are tallied by the first bits of their id, so that one lookup checks few of them.
enum { SHELF_BITS = 6, SHELF_COUNT = 1 << SHELF_BITS };

// As it is stored.
struct root {
	char magic[8];
	uint32_t format;
	uint32_t reserved;
	uint64_t key_count; // as LMDB counts them, this one included
	uint64_t binary_count, run_count;
	int64_t last_ingested_at;
	struct run_id last_run;
	uint64_t binary_shelves[SHELF_COUNT], run_shelves[SHELF_COUNT]; // sums of checksums
};

// The catalog as one transaction sees it.
struct catalog {
	struct transaction *transaction;
	struct root root;
	_Atomic uint64_t sound_binary_shelves, sound_run_shelves; // bit N: shelf N has been checked
};

// A store without a data file gives an empty catalog.
MUST_USE struct error *catalog_open(struct transaction *transaction, struct catalog *catalog);

// For a new data file.
void catalog_init(struct transaction *transaction, struct catalog *catalog);

// Writes the root. The last step of every write.
MUST_USE struct error *catalog_save(struct catalog *catalog);

// These fill a zeroed one, and leave it so if there is no such entry.
MUST_USE struct error *catalog_get_binary(struct catalog *catalog, const struct sha256 *sha256,
                                          struct stored_binary *binary);
MUST_USE struct error *catalog_get_run(struct catalog *catalog, const struct run_id *id,
                                       struct stored_run *run);

// As catalog_get_run(), for an id that came from a listing. That has vouched for the entry, so its
// shelf, which is long in a large store, need not be read.
MUST_USE struct error *catalog_get_listed_run(struct catalog *catalog, const struct run_id *id,
                                              struct stored_run *run);

// These fill a zeroed one from a scanned value.
MUST_USE struct error *catalog_decode_binary(struct catalog *catalog, const struct key *key,
                                             const struct value *value,
                                             struct stored_binary *binary);
MUST_USE struct error *catalog_decode_run(struct catalog *catalog, const struct key *key,
                                          const struct value *value, struct stored_run *run);

// These append.
MUST_USE struct error *catalog_list_binaries(struct catalog *catalog, binary_list *binaries);
MUST_USE struct error *catalog_list_runs(struct catalog *catalog, run_list *runs);
MUST_USE struct error *catalog_list_runs_of(struct catalog *catalog,
                                            const struct stored_binary *binaries, size_t count,
                                            run_list *runs); // each once

// Replaces the entry whose checksum `binary` holds, and writes nothing if they are the same.
MUST_USE struct error *catalog_put_binary(struct catalog *catalog, struct stored_binary *binary);

// Adds an entry that is not there, and links it to its binaries.
MUST_USE struct error *catalog_add_run(struct catalog *catalog, struct stored_run *run);

// These leave the tables. A binary must have no runs.
MUST_USE struct error *catalog_drop_binary(struct catalog *catalog,
                                           const struct stored_binary *binary);
MUST_USE struct error *catalog_drop_run(struct catalog *catalog, const struct stored_run *run);

// Makes `run` the last unless a later one is known.
void catalog_offer_last_run(struct catalog *catalog, const struct run_entry *run);
