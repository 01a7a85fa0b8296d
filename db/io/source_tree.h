// The files below the root of a build. No debug info says where a compiler looked for headers, so
// any of them may be the one that an #include meant.
#pragma once

#include "db/base/arena.h"
#include "db/base/map.h"
#include "db/base/vec.h"

// A zeroed one is empty.
struct source_tree {
	struct arena arena;
	VEC(struct tree_file {
		const char *path;  // from the root
		uint32_t namesake; // the row of an earlier file with its name, or NONE
	}) files;
	struct map last_named; // rows of `files`
	size_t first_on_byway; // from this row on, files lie behind a link or in a hidden directory
	bool is_cut;
};

// Goes down level by level, as far as LIMIT_TREE_ENTRIES.
void source_tree_read(const char *root, struct source_tree *tree);
void source_tree_free(struct source_tree *tree);

// Fills `paths` with those that end in the components of `name`. They last as long as the tree. A
// link often leads to the same files again, so byways count only if nothing else does.
void source_tree_find(const struct source_tree *tree, const char *name, vec_string *paths);
