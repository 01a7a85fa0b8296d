// Lists the files that some paths name, going down through directories. A link to a file is
// followed. A link to a directory is followed only when it is named, so no walk loops or strays.
#pragma once

#include "db/base/arena.h"
#include "db/base/error.h"
#include "db/base/vec.h"

enum walked_kind {
	WALKED_FILE,
	WALKED_SPECIAL,        // a FIFO, device, socket or broken link; never opened
	WALKED_DIRECTORY_LINK, // to one that the walk does not cover
	WALKED_IMAGE,          // the directory of an OCI layout
	WALKED_UNREADABLE,     // a directory; `cause` is the errno
};

struct walked {
	const char *path;     // real and absolute
	const char *shown;    // as reached from what the user typed
	const char *relative; // to the named directory, or the name of a named file
	enum walked_kind kind;
	int cause;
	bool named;     // by the user, and not just met
	bool linked;    // reached through a link
	bool leads_out; // that link leads out of the named directories
};

// A zeroed one is empty.
struct walk {
	VEC(struct walked) files; // by path, each once
	struct arena arena;
};

struct walk_options {
	const char *avoided;  // an absolute directory whose store is left out, or NULL
	const char *pruned;   // a name of directories that are left out, or NULL
	bool prunes_only_top; // only those directly in a named directory
	bool stops_at_images; // an OCI layout is listed as one file
};

void walk_paths(const vec_string *paths, const struct walk_options *options, struct walk *walk);
void walk_free(struct walk *walk);
