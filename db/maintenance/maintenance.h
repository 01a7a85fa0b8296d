// Work on a whole store: check it, drop from it, shrink it, and add another to it.
#pragma once

#include "db/catalog/store.h"

struct problem {
	const char *kind; // what is lost: "binary", "run", or "store" if that is not known
	const char *id;   // in hex, or NULL
	const char *name; // its path or source, or NULL
	const char *text;
};

// A zeroed one is empty.
struct problems {
	VEC(struct problem) list;
	struct arena arena;
};

void problems_free(struct problems *problems);

struct store_totals {
	uint64_t binaries, runs, bytes;
};

// Reads everything in a store opened with STORE_INSPECT. Damage is no error: it joins `problems`.
MUST_USE struct error *store_check(struct store *store, struct problems *problems,
                                   struct store_totals *totals);

struct removal {
	VEC(struct sha256) binaries;
	VEC(struct sha256) unused_binaries; // these go only if no run is left that is bound to them
	VEC(struct run_id) runs;
	// Also drops the runs of `binaries`. One that is bound to another of the user's binaries is
	// still evidence about that one: it stays, and only loses the binding.
	bool force;
	bool dry_run;

	// What was, or would be, done.
	binary_list removed_binaries;
	run_list removed_runs, unbound_runs;
};

void removal_free(struct removal *removal);

// One transaction. What is not there is passed over.
MUST_USE struct error *store_remove(struct store *store, struct removal *removal);

// Rewrites the data file without its free pages, once no other process has it open.
MUST_USE struct error *store_compact(struct store *store, unsigned wait_seconds,
                                     uint64_t *bytes_before, uint64_t *bytes_after);

struct merge_counts {
	uint64_t binaries[PUT_KNOWN + 1], runs[PUT_KNOWN + 1]; // by enum put_outcome
};

// Adds the store in `directory`, in several transactions of whole items, and adds to `counts`.
// With `left_out`, damaged items are listed there and the rest is merged; else they are an error.
MUST_USE struct error *store_merge(struct store *store, const char *directory,
                                   struct problems *left_out, struct merge_counts *counts);
