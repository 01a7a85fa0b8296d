// The store: one LMDB environment in a directory. Every function here may be called from any
// thread. A reader sees one snapshot from open to close; a writer also sees what it has written.
// Each write is one transaction: it happens whole or not at all.
#pragma once

#include "db/tables/index.h"
#include "db/tables/run.h"

#define STORE_FORMAT 2

struct store;

enum store_access {
	STORE_READ,    // the store must exist
	STORE_UPDATE,  // it must exist, and will be written
	STORE_CREATE,  // if it is missing it reads as empty, and the first write creates it
	STORE_INSPECT, // for maintenance.h: nothing is read yet, so it opens even if damaged
};

// Call it first, before any thread is started, with the stores that will be opened. It returns in a
// child if a process of another container has this pid and uses one of them, or if asked to.
MUST_USE struct error *store_prepare_process(const vec_string *directories, bool always_fork);

MUST_USE struct error *store_open(const char *directory, enum store_access access,
                                  struct store **store);
void store_close(struct store **store); // NULL is fine
const char *store_directory(const struct store *store);

typedef VEC(struct binary_entry) binary_list;
typedef VEC(struct run_entry) run_list;

void binary_list_free(binary_list *binaries);
void run_list_free(run_list *runs);

// Every binary, by SHA-256.
MUST_USE struct error *store_list_binaries(struct store *store, binary_list *binaries);

MUST_USE struct error *store_get_binary(struct store *store, const struct sha256 *sha256,
                                        struct binary_entry *entry, bool *found);

// The index of a binary in the catalog, and the tables of a run. They borrow `store`.
MUST_USE struct error *index_open(struct store *store, const struct sha256 *sha256,
                                  struct index **index);
MUST_USE struct error *run_open(struct store *store, const struct run_id *id, struct run **run);
void index_close(struct index **index); // NULL is fine
void run_close(struct run **run);       // NULL is fine

enum put_outcome {
	PUT_ADDED,
	PUT_REPLACED, // it was there, and has new tables now
	PUT_KNOWN,    // it was there, and at most gained paths or tags
};

// If the binary is there already, the paths and tags of `entry` join the stored ones, and the
// tables are replaced only by better ones (binary_compare_indexes). Its runs are kept.
struct binary_put {
	const struct binary_entry *entry;
	struct index_tables *tables; // consumed
	bool replace_equal; // by equally good ones too, as when a missing .dwo file has turned up
	enum put_outcome outcome;
};

// A stored binary was seen at `path` (or NULL) and gains `tags` (or NULL).
struct binary_label {
	struct sha256 sha256;
	const char *path;
	const vec_string *tags;
};

// A memo is a small value that saves work, such as what a path held when it was last read. It
// belongs to this machine: `merge` leaves it behind, and losing one changes no answer.
struct memo {
	const char *key; // of any length, with a prefix that names its use: "file:/srv/app"
	const void *value;
	size_t size;
	bool adds_up; // it joins the other values of its key, and `merge` does take it along
};

// Writes them all in one transaction, and nothing if they are all there already.
MUST_USE struct error *store_put_binaries(struct store *store, struct binary_put *puts,
                                          size_t count, const struct binary_label *labels,
                                          size_t label_count, const struct memo *memos,
                                          size_t memo_count);

// Replaces the index of a stored binary by an edited copy from index_tables_load(), unless a better
// one has come meanwhile. It needs no file, and a stale index stays stale. Consumes `tables`.
MUST_USE struct error *store_amend_index(struct store *store, const struct binary_entry *entry,
                                         struct index_tables *tables);

// Replaces `value`; it is left empty if there is no such memo.
MUST_USE struct error *store_get_memo(struct store *store, const char *key, vec_u8 *value);

// Appends all the values of a key whose memos add up, as text in `arena`.
MUST_USE struct error *store_list_memos(struct store *store, const char *key, struct arena *arena,
                                        vec_string *values);

// Appends the runs that are bound to one binary, or with NULL every run, by id.
MUST_USE struct error *store_list_runs(struct store *store, const struct sha256 *binary,
                                       run_list *runs);

// Likewise for several binaries, each run once.
MUST_USE struct error *store_list_runs_of_any(struct store *store, const struct sha256 *binaries,
                                              size_t count, run_list *runs);

MUST_USE struct error *store_get_run(struct store *store, const struct run_id *id,
                                     struct run_entry *entry, bool *found);

// For a command that opens the store many times: the runs that it adds count as one command's if
// it gives the same time each time.
void store_set_command(struct store *store, int64_t command_at);

// The run ingested last.
MUST_USE struct error *store_last_run(struct store *store, struct run_entry *entry, bool *found);

// Adds a run, consuming `tables`, and makes it the last. If its id is there already, it takes
// that run's place and keeps its tags as well. Its bound objects must be in the store.
MUST_USE struct error *store_put_run(struct store *store, const struct run_entry *entry,
                                     struct run_tables *tables, enum put_outcome *outcome);
