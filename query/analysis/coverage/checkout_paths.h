// A label keeps two files of one path apart, as in "[ls]/main.c", but no reader of lcov can open
// that. The checkout in the working directory may show which file it is.
#pragma once

#include "db/io/source_tree.h"
#include "query/analysis/coverage/coverage.h"

// A zeroed one has not been read yet.
struct checkout_paths {
	struct source_tree tree;
	bool is_read;
};

// The one file below the working directory that fits the labelled `path`, by its MD5 or else by
// the lines of its functions. NULL if there is none. It lasts as long as `checkout`.
const char *checkout_paths_find(struct checkout_paths *checkout, const struct counted *counted,
                                const char *path);
void checkout_paths_free(struct checkout_paths *checkout);
