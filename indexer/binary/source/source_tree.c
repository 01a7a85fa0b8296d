#include "indexer/binary/source/source_tree.h"

#include "db/base/limits.h"
#include "db/io/path.h"
#include "db/io/source_places.h"

#include <dirent.h>

static void add_file(struct source_tree *tree, const char *path)
{
	uint64_t name = hash_string(path_name(path));
	VEC_PUSH(&tree->files, (struct tree_file){ path, map_get(&tree->last_named, name) });
	map_put(&tree->last_named, name, (uint32_t)tree->files.count - 1);
}

static int is_wanted(const struct dirent *entry)
{
	return entry->d_name[0] != '.' && (entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN ||
	                                   is_named_as_source(entry->d_name));
}

// In the order of their names, so that the index does not depend on the file system.
static void read_directory(struct source_tree *tree, const char *root, const char *directory,
                           vec_string *directories)
{
	SCOPED(free_string) char *whole = xformat("%s/%s", root, directory);
	struct dirent **entries = NULL;
	int count = scandir(whole, &entries, is_wanted, alphasort);
	for (int i = 0; i < count; i++) {
		bool is_source =
		        entries[i]->d_type != DT_DIR && is_named_as_source(entries[i]->d_name);
		SCOPED(free_string)
		char *path = xformat("%s%s%s", directory, entries[i]->d_name, is_source ? "" : "/");
		if (is_source)
			add_file(tree, arena_string(&tree->arena, path));
		else
			VEC_PUSH(directories, arena_string(&tree->arena, path));
		free(entries[i]);
	}
	free((void *)entries);
}

void source_tree_read(const char *root, struct source_tree *tree)
{
	SCOPED(vec_free) vec_string directories = { 0 };
	VEC_PUSH(&directories, "");
	for (size_t next = 0; next < directories.count && !tree->is_cut; next++) {
		read_directory(tree, root, directories.items[next], &directories);
		tree->is_cut = directories.count + tree->files.count > LIMIT_TREE_ENTRIES;
	}
}

void source_tree_find(const struct source_tree *tree, const char *name, vec_string *paths)
{
	for (uint32_t row = map_get(&tree->last_named, hash_string(path_name(name))); row != NONE;
	     row = tree->files.items[row].namesake) {
		const char *path = tree->files.items[row].path;
		if (ends_with(path, name) &&
		    (strlen(path) == strlen(name) || path[strlen(path) - strlen(name) - 1] == '/'))
			VEC_PUSH(paths, path);
	}
}

void source_tree_free(struct source_tree *tree)
{
	arena_free(&tree->arena);
	vec_free(&tree->files);
	map_free(&tree->last_named);
}
