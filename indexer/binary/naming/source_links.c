#include "indexer/binary/naming/source_links.h"

#include "db/io/path.h"
#include "indexer/binary/naming/toolchain.h"

#include <stdlib.h>
#include <sys/stat.h>

// The real paths of directories, which many files share.
struct directories {
	struct map rows; // by a hash of the path
	vec_string real; // NULL where there is no such directory
	struct arena arena;
};

static const char *real_path(struct arena *arena, const char *path)
{
	SCOPED(free_string) char *real = realpath(path, NULL);
	return real ? arena_string(arena, real) : NULL;
}

// Of the first `length` bytes of `path`.
static const char *real_directory(struct directories *known, const char *path, size_t length)
{
	uint32_t row =
	        map_intern(&known->rows, hash_bytes(path, length), (uint32_t)known->real.count);
	if (row == known->real.count)
		VEC_PUSH(&known->real,
		         real_path(&known->arena, arena_substring(&known->arena, path, length)));
	return known->real.items[row];
}

// NULL if the file is not there, or no link leads to it.
static const char *linked_file(struct directories *known, const char *path)
{
	size_t length = (size_t)(strrchr(path, '/') - path);
	const char *directory = real_directory(known, path, length);
	struct stat status;
	if (!directory || lstat(path, &status))
		return NULL;
	if (S_ISLNK(status.st_mode))
		return real_path(&known->arena, path);
	bool is_direct = strlen(directory) == length && starts_with(path, directory);
	return is_direct ? NULL : arena_format(&known->arena, "%s%s", directory, path + length);
}

// Spells `real` from the deepest directory around `compiled_in` that holds it. NULL if none does: a
// link out of the tree is more likely to a store of files than to where people edit them.
static const char *respelled(struct directories *known, const char *real, const char *compiled_in)
{
	for (size_t length = strlen(compiled_in); length;
	     length = (size_t)((const char *)memrchr(compiled_in, '/', length) - compiled_in)) {
		const char *directory = real_directory(known, compiled_in, length);
		const char *below = directory ? path_below(real, directory) : NULL;
		if (below)
			return arena_format(&known->arena, "%.*s/%s", (int)length, compiled_in,
			                    below);
	}
	return NULL;
}

void source_links_resolve(struct source_paths *paths, const char *compiled_in)
{
	struct directories known = { 0 };
	VEC_EACH (source, &paths->paths) {
		const char *path = string_pool_get(&paths->pool, source->text);
		if (compiled_in[0] != '/' || path[0] != '/' || toolchain_has_path(path))
			continue;
		const char *real = linked_file(&known, path);
		const char *spelling = real ? respelled(&known, real, compiled_in) : NULL;
		if (spelling)
			source->text = string_pool_add(&paths->pool, spelling);
	}
	map_free(&known.rows);
	vec_free(&known.real);
	arena_free(&known.arena);
}
