// The entries of an archive as they were read, with those of the archives inside it. Which of them
// are the layers of an image is known only at the end, since a manifest may come last.
#pragma once

#include "db/catalog/archive_listing.h"

struct entry_content {
	const struct member_facts *elf; // a program or a debug file
	uint64_t offset;                // of that, among the held bytes
	struct entry_tree *nested;
	const char *json;  // text that may be an image's manifest
	const char *fault; // why a nested archive could not be read
};

struct entry {
	const char *name; // normalised, and starting with a slash
	enum { ENTRY_FILE, ENTRY_DIRECTORY, ENTRY_HARD_LINK, ENTRY_SYMBOLIC_LINK } type;
	const char *target; // of a link: the name of another entry, if there is such
	struct entry_content content;
};

// A zeroed one is empty.
struct entry_tree {
	VEC(struct entry) entries;
	struct map rows; // by a hash of the name
};

// An entry of the same name is replaced, as it is when an archive is unpacked.
void entry_tree_add(struct entry_tree *tree, struct entry entry);

// The entry that `name` leads to through links inside the tree, or NULL.
const struct entry *entry_tree_follow(const struct entry_tree *tree, const char *name);

void entry_tree_free(struct entry_tree *tree);
