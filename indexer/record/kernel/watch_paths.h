// The names that `watch` follows. Whatever file has such a name is watched, also after a new
// release has taken it.
#pragma once

#include "db/base/arena.h"
#include "db/catalog/file_identity.h"
#include "indexer/record/kernel/watch.h"

struct watch_path {
	int root;         // of the container that it is in, or AT_FDCWD
	const char *path; // absolute; its links are not resolved, since a release may move one
	const char *shown;
	bool named;                // by the user, and not just met in a directory
	int running;               // the file that a named process runs, until it is taken; or -1
	struct file_stamp refused; // of the last file there that could not be watched
	bool awaits_plan;          // that was only for want of a plan
};

// A zeroed one is empty.
struct watch_paths {
	VEC(struct watch_path) list;
	vec_string directories;
	vec_u32 roots;
	struct arena arena;
};

MUST_USE struct error *watch_paths_find(const struct watch_options *options,
                                        struct watch_paths *paths);

// Adds the ELF files that are in the directories now, and forgets those that have gone.
void watch_paths_refresh(struct watch_paths *paths);

// The stamp of the regular file that has the name now. False, with errno, if none has.
bool watch_path_stamp(const struct watch_path *path, struct file_stamp *stamp);

// Opens it for reading. -1 and errno on failure.
int watch_path_open(const struct watch_path *path);

// Whether a file name or soname is that of a C library or of a loader.
bool names_c_runtime(const char *name);

void watch_paths_free(struct watch_paths *paths);
