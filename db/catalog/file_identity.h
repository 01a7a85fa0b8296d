// What a file holds now. Hashing is slow, so a memo keeps the SHA-256 of each indexed path beside
// a stamp of the file, and is believed for as long as the stamp is the same.
#pragma once

#include "db/catalog/store.h"

#include <sys/stat.h>

// Differs after any write or replacement: a program can set the other fields, but not `changed_ns`.
struct file_stamp {
	uint64_t device, inode, size;
	uint64_t modified_ns, changed_ns;
};

struct file_identity {
	struct file_stamp stamp;
	struct sha256 sha256;
};

// The SHA-256 of a file's present content. A file that is unchanged since it was indexed is not
// read. Writes nothing. Errors name the path.
MUST_USE struct error *file_identify(struct store *store, const char *path, struct sha256 *sha256);

// The steps of file_identify(), for the indexer. Their errors do not name the path.

// Refuses anything but a regular file, without opening it.
MUST_USE struct error *file_stamp_take(const char *path, struct file_stamp *stamp);

// Of an open file. False unless it is a regular one.
bool file_stamp_of(int descriptor, struct file_stamp *stamp);

// Fails if the file no longer has this stamp.
MUST_USE struct error *file_stamp_confirm(const char *path, const struct file_stamp *stamp);

// Whether every write from now on will change the stamp. A file written within the present tick
// of the file system's clock can be written again and keep it, so it must get no memo. Ask before
// reading the file. May wait for the tick to end, when that is cheaper than hashing again.
bool file_stamp_settle(const struct file_stamp *stamp);

// Sets `identity->sha256` if `real_path` has a memo with `identity->stamp`.
MUST_USE struct error *file_recall(struct store *store, const char *real_path,
                                   struct file_identity *identity, bool *recalled);

// The memo that file_recall() reads. It borrows `identity`.
struct memo file_memo(struct arena *arena, const char *real_path,
                      const struct file_identity *identity);

MUST_USE struct error *file_hash(const char *path, struct sha256 *sha256);
