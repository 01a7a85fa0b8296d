// The LMDB environment behind a store: its files, its locks and its map. Private to db/.
//
// Every process that has the store open holds a shared flock() on the directory. Whoever replaces
// the data file holds it exclusively, since LMDB's own lock file describes one data file only.
#pragma once

#include "db/base/error.h"

#include <lmdb.h>
#include <pthread.h>

#define DATA_FILE "data.mdb"
#define DRAFT_FILE "data.mdb.new" // a data file being written; it is renamed when whole
#define LOCK_FILE "lock.mdb"

struct environment {
	char *directory;
	int directory_descriptor;
	MDB_env *lmdb; // NULL while there is no data file
	MDB_dbi table;
	bool writable;
	bool unlocked; // read without LMDB's locks, for want of permission
	// It may be damaged and is to be read all the same, so each page is checked before LMDB
	// touches it. Otherwise a bad page can end the process.
	bool suspect;
	enum error_kind fault_kind; // of the error that it then ends with
	bool is_draft;              // no other process can write it
	unsigned open_transactions;
	// Recursive. Held around every use of the map.
	pthread_mutex_t lock;
};

void environment_init(struct environment *environment, const char *directory, bool writable);
void environment_free(struct environment *environment);

// Opens the data file if there is one, and else leaves `lmdb` NULL.
MUST_USE struct error *environment_attach(struct environment *environment);
void environment_detach(struct environment *environment);

// Writes the contents of a new data file.
typedef struct error *draft_filler(struct environment *draft, void *context);

// Makes the directory and the data file, unless another process just has, and attaches.
MUST_USE struct error *environment_create(struct environment *environment, draft_filler *fill,
                                          void *context);

// Waits until no other process has the store open, and keeps them out until it is detached.
MUST_USE struct error *environment_claim(struct environment *environment, unsigned wait_seconds);

// Puts a new data file in the place of a claimed one. Detach it next.
MUST_USE struct error *environment_replace(struct environment *environment, draft_filler *fill,
                                           void *context);

// Makes the map hold what any process has written, and `extra` bytes more. No transaction may
// be open.
MUST_USE struct error *environment_reserve(struct environment *environment, size_t extra);

// Until fault_leave(), a fault in this thread is damage to this store.
void environment_enter(const struct environment *environment);

uint64_t environment_file_size(const struct environment *environment);

// What an LMDB status or errno means for the user. NULL for 0.
MUST_USE struct error *environment_error(const struct environment *environment, int status);

MUST_USE
NEVER_NULL PRINTF(2, 3) struct error *environment_damaged(const struct environment *environment,
                                                          const char *format, ...);

// What is damaged, in an error from environment_damaged() that has not been wrapped.
const char *damage_described(const struct environment *environment, const struct error *err);
