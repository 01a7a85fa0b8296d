// Paths as text. Only path_absolute() and path_archive_length() look at the file system.
#pragma once

#include "db/base/text.h"

// The last component, borrowed from `path`.
const char *path_name(const char *path);

// Appends `path`, joined to `directory` (or NULL) unless it is absolute, without "." components
// or repeated slashes, and with each ".." resolved against the component before it.
void path_add_normalised(struct text *out, const char *directory, const char *path);

// For a member of an archive, such as "app.deb!/usr/bin/app", the length of the archive's path.
// It is 0 for any other path, and for a file that really has such a name.
size_t path_archive_length(const char *path);

// The real path of an existing file or of the archive that it is in, else `path` normalised
// against the working directory.
ALLOCATES char *path_absolute(const char *path);

// What follows `directory` and its slash in `path`, or NULL if `path` is not below it.
const char *path_below(const char *path, const char *directory);

// Shortens `directory` until it is `path` or holds it. It is left empty for the root.
void path_climb_to_hold(char *directory, const char *path);

// Whether `path` is where the distribution installs programs and libraries.
bool path_is_system(const char *path);

// Shell-style match of the whole text, in which `*` also matches slashes.
bool glob_matches(const char *pattern, const char *text);

// As glob_matches(), on the whole path or on any tail of it that follows a slash.
bool glob_matches_path(const char *pattern, const char *path);

// Whether a glob names a directory called `name`. Wildcards may, but not so as to drop all of it:
// `*test*/` is not meant for a project called attestation. A bare star fits any directory, so it
// needs names around it: `ws/*/src/`.
bool glob_names_directory(const char *glob, const char *name, bool drops);

// Its last `count` components, with the slash before them.
const char *path_tail(const char *path, int count);

// How many ".." a normalised path starts with.
size_t path_count_parents(const char *path);

// Whether two relative paths could lead to one file from different directories, with `fuller`
// saying more of where it is, or as much from higher up.
bool path_may_shorten(const char *path, const char *fuller);

// What follows a label such as the "[ls]/" of "[ls]/main.c", or NULL if it has none.
const char *path_past_label(const char *path);
