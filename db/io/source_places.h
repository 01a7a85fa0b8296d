// Where source is, when it is not where the debug info says, and how a file of it is read.
#pragma once

#include "db/base/text.h"
#include "db/base/vec.h"

struct path_mapping {
	const char *from, *to;
};

typedef VEC(struct path_mapping) path_mappings;

// `path` after --path-map: itself, or the content of `scratch`. NULL passes through.
const char *path_mappings_apply(const path_mappings *mappings, const char *path,
                                struct text *scratch);

struct source_places {
	vec_string directories; // --source-dir
	path_mappings mappings; // --path-map
};

// Sets the places for every binary that this process indexes. They are borrowed.
void source_places_choose(const struct source_places *places);

// Whether any were named.
bool source_places_given(void);

// The directory that relative paths most likely start from.
const char *source_places_top(void);

// Appends the paths at which to look for the file that the debug info calls `path`, the likeliest
// first and each ending in a NUL. `relative` is its tail from the build root, or all of it.
void source_places_list(const char *path, const char *relative, struct text *paths);

// Whether the extension of `path` is that of source code.
bool is_named_as_source(const char *path);

enum source_read {
	READ_DONE,
	READ_MISSING,
	READ_REFUSED,
	READ_NOT_CODE,
	READ_NOT_REGULAR,
	READ_TOO_LARGE
};

// Replaces `content`, and gives the time of the last change. The path comes from a binary, so only
// a regular file that is named as source code is read: never a device, a key or /etc/passwd.
enum source_read source_file_read(const char *path, struct text *content, uint64_t *modified_ns);
