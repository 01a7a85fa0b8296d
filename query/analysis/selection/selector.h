// What a BINARY operand or a --run value names.
#pragma once

#include "db/catalog/twins.h"

// Appends the rows of `catalog` that `selector` names: all of a tag, else one binary or its
// twins. Fails if it names none, or is ambiguous.
MUST_USE struct error *select_binaries(struct store *store, const binary_list *catalog,
                                       const char *selector, vec_u32 *rows);

// As select_binaries(), but an ambiguous selector names all that it could mean.
MUST_USE struct error *list_binaries(struct store *store, const binary_list *catalog,
                                     const char *selector, vec_u32 *rows);

// As select_binaries(), where there must be just one, twins aside.
MUST_USE struct error *select_one_binary(struct store *store, const char *selector,
                                         struct sha256 *sha256);

// Appends the paths that `entry` has in the tag or the archive `selector`.
void selector_add_paths(const char *selector, const struct binary_entry *entry, vec_string *paths);

// The row of `catalog` with that SHA-256, or NONE.
uint32_t catalog_find(const binary_list *catalog, const struct sha256 *sha256);

// Adds a line to the hint of `err` that tells `entry` from other builds.
MUST_USE struct error *error_list_binary(struct error *err, const struct binary_entry *entry);

// As error_list_binary(), for the first few of `rows`.
MUST_USE struct error *error_list_binaries(struct error *err, const binary_list *catalog,
                                           const vec_u32 *rows);

// Whether `rows` are all one binary, twins aside. True of none.
bool catalog_all_twins(const binary_list *catalog, const vec_u32 *rows);

// Keeps of `runs` those that some selector names: `tag:NAME`, or the start of an id. Fails if a
// selector names none, or the start of an id fits several.
MUST_USE struct error *select_runs(const vec_string *selectors, run_list *runs);
