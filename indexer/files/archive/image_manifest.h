// Finds the container images in an archive, and their layers: from the manifest.json of
// `docker save`, or from the index of an OCI layout.
#pragma once

#include "indexer/files/archive/entry_tree.h"

struct image {
	const char *name; // its tag and platform, as far as they are given
	struct span layers;
};

// A zeroed one is empty.
struct image_list {
	VEC(struct image) images;
	VEC(const struct entry_tree *) layers; // of each image, the lowest first
	struct arena arena;
};

// `directory` is a name in `tree`, or "" for its top. The list stays empty if what lies there is no
// image, such as the manifest.json of a web page.
MUST_USE struct error *image_list_read(const struct entry_tree *tree, const char *directory,
                                       struct image_list *list);

void image_list_free(struct image_list *list);
