// Reaches the members of archives by path, such as "/dist/app.deb!/usr/bin/app", and plain files
// in the same way. An archive is read when it is first needed. The programs of the last few stay in
// memory, and any other is read again. Threads may share it. Errors do not name the path.
#pragma once

#include "db/catalog/archive_listing.h"
#include "indexer/binary/elf/elf_file.h"

struct archives;

ALLOCATES struct archives *archives_new(struct store *store);
void archives_free(struct archives *archives);

// The listing of the archive at a real path, or NULL if it is none; it lasts as long as `archives`.
// `*is_fresh` is set unless the store has it already.
MUST_USE struct error *archives_list(struct archives *archives, const char *path,
                                     const struct archive_listing **listing, bool *is_fresh);

// As file_stamp_take(). `*member` is NULL for a plain file.
MUST_USE struct error *archives_stamp(struct archives *archives, const char *path,
                                      struct file_stamp *stamp,
                                      const struct archive_member **member);

// As elf_file_open(). With NULL for `archives`, it opens only plain files.
MUST_USE struct error *archives_open_elf(struct archives *archives, const char *path, bool any_type,
                                         struct elf_file *file);
