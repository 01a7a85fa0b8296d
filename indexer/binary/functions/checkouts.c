// A compiler cache, or a build farm, gives one program objects that were compiled in different
// checkouts of its project. Two directories are such checkouts if one function is on the same line
// of a header in both, or if each has the source that was compiled in the other.
#include "db/io/path.h"
#include "indexer/binary/functions/index_builder.h"

#include <unistd.h>

static bool is_own(const struct index_builder *builder, uint32_t file)
{
	return file &&
	       !(builder->tables->files.items[file].flags & (FILE_TOOLCHAIN | FILE_DEPENDENCY));
}

// For each file, whether another of the program's own has the same name.
static bool *find_namesakes(const struct index_builder *builder)
{
	bool *has_namesake = xcalloc(builder->tables->files.count, sizeof *has_namesake);
	SCOPED(map_free) struct map first = { 0 };
	for (uint32_t file = 0; file < builder->tables->files.count; file++) {
		if (!is_own(builder, file))
			continue;
		uint32_t other = map_intern(
		        &first, hash_string(path_name(builder_path(builder, file))), file);
		if (other != file)
			has_namesake[other] = has_namesake[file] = true;
	}
	return has_namesake;
}

static uint64_t key_of(const struct index_builder *builder, const struct declaration *declaration)
{
	return hash_combine(hash_string(path_name(builder_path(builder, declaration->file))),
	                    map_key(declaration->key.hash, declaration->line));
}

static bool holds(const char *directory, const char *path)
{
	return !strcmp(directory, path) || path_below(path, directory);
}

// What is left of two paths without the components that they end in alike.
static struct checkout differing_starts(struct arena *arena, const char *other, const char *main)
{
	size_t other_end = strlen(other), main_end = strlen(main), shared = 0;
	for (size_t back = 1;
	     back < LESSER(other_end, main_end) && other[other_end - back] == main[main_end - back];
	     back++)
		if (other[other_end - back] == '/')
			shared = back;
	return (struct checkout){ arena_substring(arena, other, other_end - shared),
		                  arena_substring(arena, main, main_end - shared) };
}

// Two copies of a library in one tree compile the same files. Checkouts share the work.
static bool compile_same_file(const struct index_builder *builder, const struct checkout *checkout)
{
	SCOPED(map_free) struct map places = { 0 };
	VEC_EACH (scan, &builder->units.scans) {
		const char *path = builder_path(builder, scan->file);
		const char *in_main = path_below(path, checkout->main);
		const char *relative = in_main ? in_main : path_below(path, checkout->other);
		if (relative && map_intern(&places, hash_string(relative), !in_main) != !in_main)
			return true;
	}
	return false;
}

static bool is_checkout(const struct index_builder *builder, const struct checkout *checkout,
                        const struct unit_scan *main, const struct unit_scan *other)
{
	return holds(checkout->main, main->compiled_in) &&
	       holds(checkout->other, other->compiled_in) &&
	       !holds(checkout->main, checkout->other) && !holds(checkout->other, checkout->main) &&
	       !compile_same_file(builder, checkout);
}

static void find_by_headers(struct index_builder *builder, const struct unit_scan *main)
{
	SCOPED(free_pointer) bool *has_namesake = find_namesakes(builder);
	SCOPED(map_free) struct map main_files = { 0 }; // by function and line
	VEC_EACH (scan, &builder->units.scans)
		if (!strcmp(scan->compiled_in, main->compiled_in))
			VEC_EACH (declaration, &scan->declarations)
				if (has_namesake[declaration->file] && declaration->line)
					map_put(&main_files, key_of(builder, declaration),
					        declaration->file);

	SCOPED(map_free) struct map tried = { 0 };
	VEC_EACH (scan, &builder->units.scans)
		VEC_EACH (declaration, &scan->declarations) {
			if (!has_namesake[declaration->file] ||
			    map_get(&tried, declaration->file) != NONE)
				continue;
			uint32_t file = map_get(&main_files, key_of(builder, declaration));
			if (file == NONE || file == declaration->file)
				continue;
			map_put(&tried, declaration->file, 0);
			const char *path = builder_path(builder, declaration->file);
			if (source_paths_checkout_of(&builder->paths, path))
				continue;
			struct checkout checkout = differing_starts(&builder->paths.arena, path,
			                                            builder_path(builder, file));
			if (is_checkout(builder, &checkout, main, scan))
				VEC_PUSH(&builder->paths.checkouts, checkout);
		}
}

static bool has_file(const char *directory, const char *relative)
{
	SCOPED(free_string) char *path = relative ? xformat("%s/%s", directory, relative) : NULL;
	return path && !access(path, F_OK);
}

// A cache's checkout may be gone, and then only the main one can tell.
static void find_by_sources(struct index_builder *builder, const struct unit_scan *main)
{
	const char *main_source = path_below(builder_path(builder, main->file), main->compiled_in);
	SCOPED(map_free) struct map tried = { 0 };
	map_put(&tried, hash_string(main->compiled_in), 0);
	VEC_EACH (scan, &builder->units.scans) {
		const char *path = builder_path(builder, scan->file);
		if (!is_own(builder, scan->file) ||
		    map_get(&tried, hash_string(scan->compiled_in)) != NONE)
			continue;
		map_put(&tried, hash_string(scan->compiled_in), 0);
		struct checkout checkout = { scan->compiled_in, main->compiled_in };
		if (!source_paths_checkout_of(&builder->paths, path) &&
		    has_file(checkout.main, path_below(path, checkout.other)) &&
		    (has_file(checkout.other, main_source) || !has_file(checkout.other, ".")) &&
		    is_checkout(builder, &checkout, main, scan))
			VEC_PUSH(&builder->paths.checkouts, checkout);
	}
}

void builder_find_checkouts(struct index_builder *builder, const struct unit_scan *main)
{
	if (main->compiled_in[0] != '/')
		return;
	find_by_headers(builder, main);
	find_by_sources(builder, main);
}
