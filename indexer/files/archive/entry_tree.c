#include "indexer/files/archive/entry_tree.h"

void entry_tree_add(struct entry_tree *tree, struct entry entry)
{
	uint32_t fresh = (uint32_t)tree->entries.count;
	uint32_t row = map_intern(&tree->rows, hash_string(entry.name), fresh);
	if (row == fresh)
		VEC_PUSH(&tree->entries, entry);
	else
		tree->entries.items[row] = entry;
}

const struct entry *entry_tree_follow(const struct entry_tree *tree, const char *name)
{
	enum { MOST_LINKS = 40 }; // as in the kernel
	for (int links = 0; links < MOST_LINKS; links++) {
		uint32_t row = map_get(&tree->rows, hash_string(name));
		if (row == NONE)
			return NULL;
		if (!tree->entries.items[row].target)
			return &tree->entries.items[row];
		name = tree->entries.items[row].target;
	}
	return NULL;
}

void entry_tree_free(struct entry_tree *tree)
{
	vec_free(&tree->entries);
	map_free(&tree->rows);
}
