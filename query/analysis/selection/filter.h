// The shared flags that narrow a list of functions.
#pragma once

#include "db/base/arena.h"
#include "db/base/error.h"
#include "db/base/text.h"
#include "db/base/vec.h"
#include "db/io/source_places.h"

// A zeroed one passes all of the project's own code but its tests.
struct filter {
	vec_string names, files; // globs; a function must match one of each list that has any
	vec_string crates;
	vec_string excluded;                     // globs on name, symbol or path
	vec_string ignored_names, ignored_files; // from the ignore file
	path_mappings path_mappings;
	const char *top;        // the directory that holds the project, or NULL
	vec_string outer_globs; // those on paths that start at or above `top`
	unsigned statuses;      // bit N: enum status N; 0 passes all
	unsigned reaches;       // likewise, for enum reach
	int64_t unseen_since;   // --unseen-for, as nanoseconds since 1970, or 0; dates.h applies it
	bool dependencies, tests;
	bool instrumented, all, rollup;
	struct arena arena;
};

void filter_free(struct filter *filter);

// Whether filter_passes() looks at names, which cost a demangling.
bool filter_needs_names(const struct filter *filter);

// Whether it asks for particular functions, by their names or by what is known of them.
static inline bool filter_chooses_functions(const struct filter *filter)
{
	return filter->names.count || filter->statuses || filter->reaches || filter->instrumented;
}

// Whether `glob` matches the symbol (or NULL), or the readable name with or without its return
// type, parameters, template arguments and leading scopes.
bool glob_matches_function(const char *glob, const char *name, const char *symbol);

// Whether `glob` matches `path`, a tail of it, or a directory above it if it ends in a slash. Only
// an absolute or an outer glob sees the directories above the project.
bool filter_glob_matches(const struct filter *filter, const char *glob, const char *path);

// Why a function with these flags is hidden: FUNCTION_TOOLCHAIN, FUNCTION_DEPENDENCY or
// FUNCTION_TEST. 0 if it is shown.
uint32_t filter_hides(const struct filter *filter, uint32_t flags);

// Applies --name, --crate, --file and --exclude. `path` is after mapping, or NULL if unknown.
bool filter_passes(const struct filter *filter, const char *name, const char *symbol,
                   const char *path);

// Whether --file, --exclude and the ignore file let a source file pass, whatever its functions.
bool filter_passes_path(const struct filter *filter, const char *path);

// Whether the ignore file names the function.
bool filter_ignores(const struct filter *filter, const char *name, const char *symbol,
                    const char *path);

// `path` after --path-map: itself, or the content of `scratch`. NULL passes through.
const char *filter_map_path(const struct filter *filter, const char *path, struct text *scratch);

// Reads an ignore file into the filter.
MUST_USE struct error *filter_read_ignore_file(struct filter *filter, const char *path);
