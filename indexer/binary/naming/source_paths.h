// The source files that debug info names. Workers add paths in any order; source_paths_finish()
// then numbers them in an order that does not depend on the workers.
#pragma once

#include "db/tables/index.h"

#include <pthread.h>

// What a line table says of a file's content. Both are borrowed from it, and may be NULL.
struct source_origin {
	const uint8_t *md5;
	const char *text; // embedded by -gembed-source
};

// Some of the program was compiled in `other`, a second checkout of the directory `main`.
struct checkout {
	const char *other, *main;
};

// What overrules the paths that a unit gives. Each may be NULL.
struct unit_place {
	const char *directory;         // where it was compiled
	const char *main_file, *label; // a path of its own, and what goes before it
};

// A path is known by a provisional id until then. Id 0 is the unknown file.
struct source_paths {
	pthread_mutex_t lock;
	struct string_pool pool;
	struct map ids; // by offset in the pool
	VEC(struct source_path {
		uint32_t text;
		struct source_origin origin;
		bool moves_with_build; // it is compiled, or was named relative to the compiler's
		                       // directory
	}) paths;                      // row N is id N + 1
	vec_u32 rows;                  // for each id, its row in `files`
	VEC(struct checkout) checkouts;
	struct map placed_units; // by the offset of a unit's DIE: a row of `unit_places`
	VEC(struct unit_place) unit_places;
	struct arena arena;
};

#define SOURCE_PATHS_INIT { .lock = PTHREAD_MUTEX_INITIALIZER }

// `path` is normalised. Safe to call from several threads.
uint32_t source_paths_add(struct source_paths *paths, const char *path, bool moves_with_build);

static inline const char *source_paths_text(const struct source_paths *paths, uint32_t id)
{
	return string_pool_get(&paths->pool, paths->paths.items[id - 1].text);
}

// Safe to call from several threads.
void source_paths_set_origin(struct source_paths *paths, uint32_t id, struct source_origin origin);

// Call it before the unit is scanned. Borrows the strings.
void source_paths_place_unit(struct source_paths *paths, uint64_t unit, struct unit_place place);

// What source_paths_place_unit() was given, or a zeroed one.
struct unit_place source_paths_place_of(const struct source_paths *paths, uint64_t unit);

// Fills `files` but for `relative`, and `rows`.
void source_paths_finish(struct source_paths *paths, struct index_tables *tables);

// The one of `checkouts` that holds `path`, or NULL.
const struct checkout *source_paths_checkout_of(const struct source_paths *paths, const char *path);

// Chooses the build root and fills in `relative`, given the row of the program's main source
// file and the directory it was compiled in. docs/reference/debug-info.md has the rule.
void source_paths_relate(const struct source_paths *paths, uint32_t main_file,
                         const char *compiled_in, struct index_tables *tables);

void source_paths_free(struct source_paths *paths);
