// Puts one binary into the store: hashes it, finds its debug info, reads it unless it is known.
#pragma once

#include "db/catalog/file_identity.h"

struct index_options {
	vec_string tags;
	vec_string debug_directories;
	bool debuginfod;
	bool symbols_only; // for a system library met in a profile; a full index replaces it
};

// Errors name the path. Safe to call from several threads.
MUST_USE struct error *binary_index(struct store *store, const char *path,
                                    const struct index_options *options, struct sha256 *sha256,
                                    enum put_outcome *outcome);

struct index_request {
	const char *path;
	bool symbols_only;
	bool indexed; // false afterwards if the file was at fault
	struct sha256 sha256;
};

// As binary_index() for each, on all threads and with one commit. Bad files are no error.
MUST_USE struct error *binaries_index(struct store *store, struct index_request *requests,
                                      size_t count);

// As binary_index(), for an open file that `path` may not lead to: it is deleted, or in a
// container. It is stored under that path all the same. Errors about the file do not name it.
MUST_USE struct error *binary_index_open_file(struct store *store, int descriptor, const char *path,
                                              const struct index_options *options,
                                              struct sha256 *sha256);
