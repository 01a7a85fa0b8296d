#include "indexer/binary/naming/source_paths.h"

#include "db/io/path.h"
#include "indexer/binary/naming/toolchain.h"

uint32_t source_paths_add(struct source_paths *paths, const char *path, bool moves_with_build)
{
	pthread_mutex_lock(&paths->lock);
	uint32_t text = string_pool_add(&paths->pool, path);
	uint32_t id = map_intern(&paths->ids, text, (uint32_t)paths->paths.count + 1);
	if (id > paths->paths.count)
		VEC_PUSH(&paths->paths, (struct source_path){ .text = text });
	paths->paths.items[id - 1].moves_with_build |= moves_with_build;
	pthread_mutex_unlock(&paths->lock);
	return id;
}

void source_paths_set_origin(struct source_paths *paths, uint32_t id, struct source_origin origin)
{
	static const uint8_t no_md5[16];
	bool has_text = origin.text && *origin.text;
	if (!origin.md5 && !has_text)
		return;
	pthread_mutex_lock(&paths->lock);
	struct source_path *path = &paths->paths.items[id - 1];
	if (has_text && !path->origin.text)
		path->origin.text = origin.text;
	// Units that saw different content leave an MD5 that no file has.
	if (origin.md5 && path->origin.md5 &&
	    memcmp(origin.md5, path->origin.md5, sizeof no_md5) != 0)
		path->origin.md5 = no_md5;
	else if (origin.md5)
		path->origin.md5 = origin.md5;
	if (path->origin.md5 == no_md5)
		path->origin.text = NULL;
	pthread_mutex_unlock(&paths->lock);
}

void source_paths_place_unit(struct source_paths *paths, uint64_t unit, struct unit_place place)
{
	map_put(&paths->placed_units, unit, (uint32_t)paths->unit_places.count);
	VEC_PUSH(&paths->unit_places, place);
}

struct unit_place source_paths_place_of(const struct source_paths *paths, uint64_t unit)
{
	uint32_t row = map_get(&paths->placed_units, unit);
	return row == NONE ? (struct unit_place){ 0 } : paths->unit_places.items[row];
}

struct named_id {
	const char *path; // first, for compare_string()
	uint32_t id;
};

void source_paths_finish(struct source_paths *paths, struct index_tables *tables)
{
	SCOPED(vec_free) VEC(struct named_id) sorted = { 0 };
	VEC_PUSH(&paths->rows, 0);
	VEC_EACH (path, &paths->paths) {
		VEC_PUSH(&sorted, (struct named_id){ string_pool_get(&paths->pool, path->text),
		                                     (uint32_t)paths->rows.count });
		VEC_PUSH(&paths->rows, 0);
	}
	VEC_SORT(&sorted, compare_string);
	VEC_PUSH(&tables->files, (struct source_file){ 0 });
	VEC_EACH (named, &sorted) {
		// Links make two ids one file.
		bool repeats = named != sorted.items && !strcmp(named[-1].path, named->path);
		paths->rows.items[named->id] = (uint32_t)tables->files.count - repeats;
		if (repeats)
			continue;
		uint32_t path = string_pool_add(&tables->strings, named->path);
		uint32_t flags = toolchain_has_path(named->path) ? FILE_TOOLCHAIN : 0;
		VEC_PUSH(&tables->files, (struct source_file){ path, path, flags });
	}
}

// Directories above the main source file are held as lengths of its path, final slash included.
static size_t shared_directory(const char *main_path, const char *path)
{
	size_t shared = 0, at = 0;
	for (; main_path[at] && main_path[at] == path[at]; at++)
		if (path[at] == '/')
			shared = at + 1;
	return main_path[at] == '/' && !path[at] ? at + 1 : shared;
}

static size_t parent_directory(const char *path, size_t directory)
{
	const char *slash = directory > 1 ? memrchr(path, '/', directory - 1) : NULL;
	return slash ? (size_t)(slash - path) + 1 : directory;
}

// Sharing only /home or /tmp does not make two paths one project.
static size_t least_shared_directory(const char *path)
{
	size_t length = 1;
	for (int depth = 0; depth < 2 && strchr(path + length, '/'); depth++)
		length = (size_t)(strchr(path + length, '/') - path) + 1;
	return length;
}

static bool is_usual_subdirectory(const char *path, size_t directory)
{
	static const char *const names[] = {
		"src/",   "source/", "lib/",  "include/", "app/",
		"tools/", "tests/",  "test/", "bin/",     "examples/"
	};
	const char *name = path + parent_directory(path, directory);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (name < path + directory && starts_with(name, names[i]))
			return true;
	return false;
}

const struct checkout *source_paths_checkout_of(const struct source_paths *paths, const char *path)
{
	VEC_EACH (checkout, &paths->checkouts)
		if (path_below(path, checkout->other))
			return checkout;
	return NULL;
}

// Where the file would be if everything had been compiled in one checkout.
ALLOCATES static char *in_main_checkout(const struct source_paths *paths, const char *path)
{
	const struct checkout *checkout = source_paths_checkout_of(paths, path);
	return checkout ? xformat("%s/%s", checkout->main, path_below(path, checkout->other))
	                : xstrdup(path);
}

struct build {
	const char *main_path;
	const char
	        *separate_directory; // where it was compiled, if the sources are not below; or ""
	size_t tree;                 // what holds both the sources and the compiler's directory
};

static size_t find_root(const struct source_paths *paths, const struct build *build,
                        const struct index_tables *tables)
{
	size_t least = least_shared_directory(build->main_path);
	size_t root = shared_directory(build->main_path, build->main_path);
	for (size_t id = 1; id < paths->rows.count; id++) {
		const struct source_path *source = &paths->paths.items[id - 1];
		SCOPED(free_string)
		char *path = in_main_checkout(paths, string_pool_get(&paths->pool, source->text));
		size_t shared = shared_directory(build->main_path, path);
		bool foreign = (tables->files.items[paths->rows.items[id]].flags &
		                (FILE_TOOLCHAIN | FILE_DEPENDENCY)) ||
		               path_below(path, build->separate_directory);
		bool in_tree = shared >= build->tree && (build->tree > 1 || shared >= least);
		if (!foreign && (in_tree || (source->moves_with_build && shared >= least)))
			root = LESSER(root, shared);
	}
	// So that a program from src/ alone agrees with one from src/ and tests/.
	while (root > build->tree && is_usual_subdirectory(build->main_path, root))
		root = parent_directory(build->main_path, root);
	return root;
}

void source_paths_relate(const struct source_paths *paths, uint32_t main_file,
                         const char *compiled_in, struct index_tables *tables)
{
	SCOPED(free_string)
	char *root =
	        xstrdup(string_pool_get(&tables->strings, tables->files.items[main_file].path));
	if (root[0] != '/')
		return;
	struct build build = {
		.main_path = root,
		.separate_directory = path_below(root, compiled_in) ? "" : compiled_in,
		.tree = shared_directory(root, compiled_in),
	};
	root[GREATER(find_root(paths, &build, tables), 2U) - 1] = 0;
	tables->facts.items[0].build_root = string_pool_add(&tables->strings, root);
	VEC_EACH (file, &tables->files) {
		SCOPED(free_string)
		char *path = in_main_checkout(paths, string_pool_get(&tables->strings, file->path));
		// Generated files move with a separate build directory, wherever that is.
		const char *relative = path_below(path, build.separate_directory);
		if (!relative)
			relative = path_below(path, root);
		if (relative && !(file->flags & FILE_TOOLCHAIN))
			file->relative = string_pool_add(&tables->strings, relative);
	}
}

void source_paths_free(struct source_paths *paths)
{
	string_pool_free(&paths->pool);
	map_free(&paths->ids);
	vec_free(&paths->paths);
	vec_free(&paths->rows);
	vec_free(&paths->checkouts);
	map_free(&paths->placed_units);
	vec_free(&paths->unit_places);
	arena_free(&paths->arena);
}
