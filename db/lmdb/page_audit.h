// Checks the structure of LMDB's own pages. LMDB trusts them: a writer copies a page to the heap
// and moves its contents about, and if its offsets are damaged it corrupts the heap, past the help
// of any fault handler. A reader may fault on them. Private to db/.
//
// The layout of pages is not part of LMDB's interface. With a version whose layout is not known
// here, nothing is checked.
#pragma once

#include "db/base/map.h"
#include "db/base/vec.h"
#include "db/lmdb/keys.h"

#include <lmdb.h>

// The commit that a transaction started from. A zeroed one finds no fault.
struct page_audit {
	bool ready;
	int descriptor;
	size_t page_size, last_page;
	struct audited_tree {
		size_t root;
		unsigned depth;
	} free_tree, main_tree;
	struct map seen; // pages; a branch's value is its place in `branches`
	VEC(uint8_t *) branches;
};

// These give false for damage. `commit` is the number of the one to look at.
MUST_USE bool page_audit_begin(MDB_env *lmdb, size_t commit, struct page_audit *audit);
void page_audit_free(struct page_audit *audit);

// The list of free pages, which every commit changes.
MUST_USE bool page_audit_free_list(struct page_audit *audit);

// The pages that putting or deleting `key` may change.
MUST_USE bool page_audit_key(struct page_audit *audit, const struct key *key);

// The pages that finding `key` reads; with `moves_on`, also those of the key after it.
MUST_USE bool page_audit_lookup(struct page_audit *audit, const struct key *key, bool moves_on);

// Every page, and that none is used twice, or both used and free. For a fresh audit.
MUST_USE bool page_audit_all(struct page_audit *audit);
