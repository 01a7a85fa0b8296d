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

void source_tree_read(const char *root, struct source_tree *tree)
{
	SCOPED(vec_free) vec_string directories = { 0 };
	SCOPED(text_free) struct text path = { 0 };
	VEC_PUSH(&directories, "");
	for (size_t next = 0, seen = 0; next < directories.count && seen < LIMIT_TREE_ENTRIES;
	     next++) {
		SCOPED(free_string) char *whole = xformat("%s/%s", root, directories.items[next]);
		DIR *listing = opendir(whole);
		for (struct dirent *entry;
		     listing && seen++ < LIMIT_TREE_ENTRIES && (entry = readdir(listing));) {
			bool is_source =
			        entry->d_type != DT_DIR && is_named_as_source(entry->d_name);
			if (entry->d_name[0] == '.' ||
			    (!is_source && entry->d_type != DT_DIR && entry->d_type != DT_UNKNOWN))
				continue;
			text_truncate(&path, 0);
			text_format(&path, "%s%s%s", directories.items[next], entry->d_name,
			            is_source ? "" : "/");
			if (is_source)
				add_file(tree, arena_string(&tree->arena, path.data));
			else
				VEC_PUSH(&directories, arena_string(&tree->arena, path.data));
		}
		if (listing)
			closedir(listing);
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
