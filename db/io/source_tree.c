#include "db/io/source_tree.h"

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
	const char *name = entry->d_name;
	return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, ".git") != 0;
}

// In the order of their names, so that the index does not depend on the file system. Hidden
// directories and links go to `byways`, unless that is NULL.
static void read_directory(struct source_tree *tree, const char *root, const char *directory,
                           vec_string *directories, vec_string *byways)
{
	SCOPED(free_string) char *whole = xformat("%s/%s", root, directory);
	struct dirent **entries = NULL;
	int count = scandir(whole, &entries, is_wanted, alphasort);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		unsigned type = entries[i]->d_type;
		bool is_source = type != DT_DIR && is_named_as_source(name);
		vec_string *queue = type == DT_LNK || *name == '.' ? byways : directories;
		if (is_source || (queue && type != DT_REG)) {
			SCOPED(free_string)
			char *path = xformat("%s%s%s", directory, name, is_source ? "" : "/");
			if (is_source)
				add_file(tree, arena_string(&tree->arena, path));
			else
				VEC_PUSH(queue, arena_string(&tree->arena, path));
		}
		free(entries[i]);
	}
	free((void *)entries);
}

// Returns whether it got through them.
static bool read_directories(struct source_tree *tree, const char *root, vec_string *directories,
                             vec_string *byways)
{
	for (size_t next = 0; next < directories->count; next++) {
		if (directories->count + tree->files.count > LIMIT_TREE_ENTRIES)
			return false;
		read_directory(tree, root, directories->items[next], directories, byways);
	}
	return true;
}

void source_tree_read(const char *root, struct source_tree *tree)
{
	SCOPED(vec_free) vec_string directories = { 0 };
	SCOPED(vec_free) vec_string byways = { 0 };
	VEC_PUSH(&directories, "");
	tree->is_cut = !read_directories(tree, root, &directories, &byways);
	tree->first_on_byway = tree->files.count;
	read_directories(tree, root, &byways, NULL);
}

void source_tree_find(const struct source_tree *tree, const char *name, vec_string *paths)
{
	bool is_on_byway = false;
	for (uint32_t row = map_get(&tree->last_named, hash_string(path_name(name))); row != NONE;
	     row = tree->files.items[row].namesake) {
		const char *path = tree->files.items[row].path;
		if (!ends_with(path, name) ||
		    (strlen(path) > strlen(name) && path[strlen(path) - strlen(name) - 1] != '/'))
			continue;
		if (is_on_byway && row < tree->first_on_byway)
			paths->count = 0;
		is_on_byway = row >= tree->first_on_byway;
		VEC_PUSH(paths, path);
	}
}

void source_tree_free(struct source_tree *tree)
{
	arena_free(&tree->arena);
	vec_free(&tree->files);
	map_free(&tree->last_named);
}
