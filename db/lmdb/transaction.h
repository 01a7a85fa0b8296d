// Keys and values, with the checks that LMDB lacks: each value ends in a checksum over its key and
// itself, and a fault inside LMDB ends the process with a message. Values are copied out of the
// map. Private to db/.
#pragma once

#include "db/base/vec.h"
#include "db/lmdb/environment.h"
#include "db/lmdb/page_audit.h"

enum { CHECKSUM_SIZE = 8 };

// Threads may share one that only reads.
struct transaction {
	struct environment *environment;
	MDB_txn *handle; // NULL when there is no data file: it reads as empty
	bool writes;
	bool appends; // keys are put in order, at the end, so pages are filled
	bool changed; // else it is not committed
	bool map_full;
	struct page_audit audit; // of a writer, or a reader of a suspect store
};

// A value without its checksum. A zeroed one is empty.
struct value {
	vec_u8 bytes;
	uint64_t checksum;
	bool found;
	bool intact; // it matches its checksum
};

static inline void value_free(struct value *value)
{
	vec_free(&value->bytes);
}

MUST_USE struct error *transaction_begin_read(struct environment *environment,
                                              struct transaction *transaction);
void transaction_end(struct transaction *transaction); // an ended or zeroed one is fine

typedef struct error *transaction_body(struct transaction *transaction, void *context);

// Commits what `body` does unless it fails. When the map proves too small it grows, and `body`
// runs again from the start. `expected_bytes` makes that rare.
MUST_USE struct error *transaction_write(struct environment *environment, size_t expected_bytes,
                                         transaction_body *body, void *context);

// A value that fails its checksum is an error; a missing one is not.
MUST_USE struct error *transaction_get(struct transaction *transaction, const struct key *key,
                                       struct value *value);

// Copies a part of a value that must be there. The caller has a checksum of its own for it.
MUST_USE struct error *transaction_get_part(struct transaction *transaction, const struct key *key,
                                            size_t offset, size_t size, uint8_t *part);

typedef struct error *value_visitor(void *context, const struct key *key,
                                    const struct value *value);

// Visits every key that starts with `prefix`, in order, intact or not. `visit` may read.
MUST_USE struct error *transaction_scan(struct transaction *transaction, const struct key *prefix,
                                        value_visitor *visit, void *context);

MUST_USE struct error *transaction_put(struct transaction *transaction, const struct key *key,
                                       const void *bytes, size_t size);

// Deletes every key that starts with `prefix`.
MUST_USE struct error *transaction_delete(struct transaction *transaction,
                                          const struct key *prefix);

// Checks LMDB's own structure, all of it. It is passed over if writers have since made
// two commits.
MUST_USE struct error *transaction_audit(const struct transaction *transaction);

uint64_t transaction_key_count(const struct transaction *transaction);

uint64_t value_checksum(const struct key *key, const void *bytes, size_t size);

// Damage to the value at `key`: "the entry of run 3fa2b1c04d5e " and then `fault`.
MUST_USE NEVER_NULL struct error *value_damaged(const struct environment *environment,
                                                const struct key *key, const char *fault);
