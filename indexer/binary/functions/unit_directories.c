// A recursive make that gives each compiler -ffile-prefix-map=$PWD=. leaves units that all claim to
// have been compiled in ".". Two util.c then have one path, and a header has one for each depth.
#include "db/io/path.h"
#include "db/io/source_places.h"
#include "db/io/source_tree.h"
#include "db/records/source_match.h"
#include "indexer/binary/functions/index_builder.h"

#include <unistd.h>

static const char *path_of(const struct index_builder *builder, uint32_t id)
{
	return source_paths_text(&builder->paths, id);
}

bool unit_lost_directory(const struct unit_scan *scan)
{
	return scan->file && !strcmp(scan->compiled_in, ".") && !unit_is_rust(scan);
}

static bool any_lost_directory(const struct index_builder *builder)
{
	VEC_EACH (scan, &builder->units.scans)
		if (unit_lost_directory(scan))
			return true;
	return false;
}

// Finding the directories in the source

// A batch may have thousands of binaries to ask about, so it is read once.
static struct source_tree tree;

static void read_tree(void)
{
	source_tree_read(source_places_top(), &tree);
}

static size_t count_functions_in(const struct unit_scan *scan, const char *text)
{
	SCOPED(vec_free) named_lines functions = { 0 };
	VEC_EACH (function, &scan->declarations)
		if (function->file == scan->file && function->line && function->name &&
		    !(function->flags & DECLARED_ARTIFICIAL))
			VEC_PUSH(&functions, (struct named_line){ function->name, function->line });
	return source_count_functions(text, &functions);
}

// 0 if the unit was not compiled from that file.
static size_t fit_of(const struct unit_scan *scan, const char *path)
{
	SCOPED(text_free) struct text content = { 0 };
	uint64_t modified_ns;
	if (source_file_read(path, &content, &modified_ns) != READ_DONE)
		return 0;
	if (!scan->md5)
		return count_functions_in(scan, text_string(&content));
	struct source_facts source = { .flags = SOURCE_HAS_MD5 };
	memcpy(source.md5, scan->md5, sizeof source.md5);
	return source_matches(&source, &content, modified_ns);
}

bool builder_finds_unit_at_top(const struct index_builder *builder, const struct unit_scan *scan)
{
	SCOPED(free_string)
	char *path = xformat("%s/%s", source_places_top(), path_of(builder, scan->file));
	return fit_of(scan, path);
}

struct placing {
	const char *top;
	const char *home; // the binary's path from `top`, or NULL
};

// `source` is `name` below the directory in which the binary lies.
static bool is_at_home(const struct placing *placing, const char *source, const char *name)
{
	size_t length = strlen(source) - strlen(name);
	return placing->home && (size_t)(path_name(placing->home) - placing->home) == length &&
	       !memcmp(source, placing->home, length);
}

// The file that fits best, or of several the one at home. Else NULL.
static const char *find_source(const struct placing *placing, const struct unit_scan *scan,
                               const char *name)
{
	SCOPED(vec_free) vec_string candidates = { 0 };
	source_tree_find(&tree, name, &candidates);
	if (candidates.count == 1 && !strcmp(candidates.items[0], name))
		return name;
	const char *best = NULL;
	size_t best_fit = 0;
	VEC_EACH (candidate, &candidates) {
		SCOPED(free_string) char *path = xformat("%s/%s", placing->top, *candidate);
		size_t fit = fit_of(scan, path);
		if (fit > best_fit ||
		    (fit && fit == best_fit && is_at_home(placing, *candidate, name)))
			best = *candidate;
		else if (fit == best_fit && best && !is_at_home(placing, best, name))
			best = NULL;
		best_fit = GREATER(fit, best_fit);
	}
	return best;
}

void builder_place_units(const struct index_builder *builder, struct source_paths *paths)
{
	if (!any_lost_directory(builder))
		return;
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, read_tree);
	SCOPED(free_string) char *top = path_absolute(source_places_top());
	struct placing placing = { top, path_below(builder->file->path, top) };
	SCOPED(map_free) struct map directories = { 0 };
	bool any_at_home = false;
	VEC_EACH (scan, &builder->units.scans) {
		const char *name = unit_lost_directory(scan) ? path_of(builder, scan->file) : NULL;
		const char *source = name ? find_source(&placing, scan, name) : NULL;
		if (!source)
			continue;
		size_t length = strlen(source) - strlen(name);
		map_put(&directories, hash_bytes(source, length), 0);
		any_at_home |= is_at_home(&placing, source, name);
		if (length)
			source_paths_place_unit(paths, scan->offset,
			                        (struct unit_place){ arena_substring(
			                                &paths->arena, source, length - 1) });
	}
	// One directory elsewhere is no recursive make, and may hold another version.
	if (!any_at_home && directories.count < 2)
		map_free(&paths->placed_units);
}

// Without the source

static bool is_in_source(const char *path)
{
	SCOPED(free_string) char *whole = xformat("%s/%s", source_places_top(), path);
	return !access(whole, F_OK);
}

// Only paths that climb different distances show that they start from different directories.
static bool is_spelled_by(const struct index_builder *builder, uint32_t file, uint32_t fuller)
{
	const char *path = path_of(builder, file), *other = path_of(builder, fuller);
	return file != fuller && path_may_shorten(path, other) &&
	       path_count_parents(path) != path_count_parents(other) &&
	       !(is_in_source(path) && is_in_source(other));
}

// 0 unless it is at a relative path.
static uint64_t place_of(const struct index_builder *builder, const struct declaration *function)
{
	if (!function->file || !function->line || path_of(builder, function->file)[0] == '/')
		return 0;
	return hash_combine(hash_string(path_name(path_of(builder, function->file))),
	                    map_key(function->key.hash, function->line));
}

void builder_join_spellings(struct index_builder *builder)
{
	if (!any_lost_directory(builder))
		return;
	SCOPED(map_free) struct map fullest = { 0 }; // files, by function and line
	VEC_EACH (scan, &builder->units.scans)
		VEC_EACH (function, &scan->declarations) {
			uint64_t place = place_of(builder, function);
			if (place &&
			    is_spelled_by(builder, map_intern(&fullest, place, function->file),
			                  function->file))
				map_put(&fullest, place, function->file);
		}
	struct source_path *paths = builder->paths.paths.items;
	VEC_EACH (scan, &builder->units.scans)
		VEC_EACH (function, &scan->declarations) {
			uint64_t place = place_of(builder, function);
			uint32_t fuller = place ? map_get(&fullest, place) : NONE;
			if (fuller != NONE && is_spelled_by(builder, function->file, fuller))
				paths[function->file - 1].text = paths[fuller - 1].text;
		}
}
