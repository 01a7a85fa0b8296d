// Finds the source that a binary was compiled from, checks it, and fills the tables of
// db/records/source.h. It needs only the index, so source can be added when the binary is gone.
#pragma once

#include "db/base/text.h"
#include "db/tables/index.h"

// Appends a row of `sources` that is still to be read. `md5` may be NULL.
void source_add(struct index_tables *tables, const struct source_file *file, const uint8_t *md5,
                uint64_t built_ns);

// Reads each row of `sources` that has not been read, and the headers that those include.
// `embedded` is NULL, or has for each row of `files` its text from the debug info, or NULL.
// `build_directories` are where the compiler ran and then where it found headers, if that is known.
// Returns how many files it read.
size_t sources_read(const char *const *embedded, const vec_string *build_directories,
                    struct index_tables *tables);

// Appends a note on the program's own files that are missing or edited, if there are any.
void sources_describe_gaps(const struct index_tables *tables, struct text *note);
