// The entries that can still be read in a store that may be damaged. Private to db/.
#pragma once

#include "db/catalog/store_private.h"
#include "db/maintenance/maintenance.h"

struct stored_memo {
	struct key key;
	vec_u8 value;
};

// A zeroed one is empty.
struct inventory {
	const struct environment *environment;
	struct transaction transaction;
	struct catalog catalog;
	bool has_root;
	VEC(struct stored_binary) binaries; // by SHA-256
	VEC(struct stored_run) runs;        // by id
	VEC(struct stored_memo) memos;      // after inventory_take_memos()
	struct problems *problems;
};

// Of a store opened with STORE_INSPECT. Here and below, damage joins `problems`; if that is
// NULL, it is an error like any other.
MUST_USE struct error *inventory_take(struct store *store, struct problems *problems,
                                      struct inventory *inventory);
void inventory_free(struct inventory *inventory);

// Lists the sound ones of the memos that add up.
MUST_USE struct error *inventory_take_memos(struct inventory *inventory);

// The binary or run that a key of any space belongs to, or NULL.
const struct stored_binary *inventory_binary(const struct inventory *inventory,
                                             const struct key *key);
const struct stored_run *inventory_run(const struct inventory *inventory, const struct key *key);

// Notes `err` as a problem of what `key` (or NULL) belongs to. Other errors, and NULL, pass.
MUST_USE struct error *inventory_note(struct inventory *inventory, const struct key *key,
                                      struct error *err);

// Visits the keys of one space, going on past a bad page.
MUST_USE struct error *inventory_scan(struct inventory *inventory, enum key_space space,
                                      value_visitor *visit);
