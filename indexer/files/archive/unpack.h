// Reads an archive from end to end, and those inside it. Programs and debug files are kept in
// memory; nothing is written to disk, and no link is followed.
#pragma once

#include "indexer/files/archive/entry_tree.h"
#include "indexer/files/archive/held_bytes.h"

struct unpacked {
	struct entry_tree *root; // NULL if the file is no archive
	struct held_bytes held;
	VEC(struct entry_tree *) trees;
	struct arena arena;
};

#define UNPACKED_INIT { .held = HELD_BYTES_INIT }

// Whether a file that is only met, and not named by the user, is worth a try.
bool has_archive_name(const char *path);

// `path` is a file, or the directory of an OCI layout. Errors do not name it.
MUST_USE struct error *unpack(const char *path, struct unpacked *unpacked);

void unpacked_free(struct unpacked *unpacked);
