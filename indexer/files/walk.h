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
	WALKED_UNREADABLE,     // a directory; `cause` is the errno
};

struct walked {
	const char *path;     // real and absolute
	const char *shown;    // as reached from what the user typed
	const char *relative; // to the named directory, or the name of a named file
	enum walked_kind kind;
	int cause;
	bool named;  // by the user, and not just met
	bool linked; // reached through a link
};

// A zeroed one is empty.
struct walk {
	VEC(struct walked) files; // by path, each once
	struct arena arena;
};

// Leaves out what is in `avoided`, an absolute directory, and directories named `pruned` (or NULL).
void walk_paths(const vec_string *paths, const char *avoided, const char *pruned,
                struct walk *walk);
void walk_free(struct walk *walk);
