// The manifests of container images. The input is the text of several files, parted by NUL bytes.
#include "db/base/text.h"
#include "indexer/files/archive/members.h"
#include "tests/fuzz/target.h"

static void add_layers(struct entry_tree *image, struct entry_tree layers[2])
{
	static const struct member_facts program;
	entry_tree_add(&layers[0], (struct entry){ "/bin/old", .content.elf = &program });
	entry_tree_add(&layers[1], (struct entry){ "/bin/.wh.old" });
	entry_tree_add(&layers[1], (struct entry){ "/bin/new", .content.elf = &program });
	entry_tree_add(image, (struct entry){ "/blobs/sha256/a", .content.nested = &layers[0] });
	entry_tree_add(image, (struct entry){ "/blobs/sha256/b", .content.nested = &layers[1] });
	entry_tree_add(image, (struct entry){ "/blobs/sha256/c", .content.fault = "damaged" });
	entry_tree_add(image,
	               (struct entry){ "/b/layer.tar", ENTRY_SYMBOLIC_LINK, "/blobs/sha256/b" });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const names[] = { "/manifest.json", "/index.json", "/blobs/sha256/1",
		                             "/blobs/sha256/2", "/blobs/sha256/3" };
	SCOPED(text_free) struct text input = { 0 };
	text_add_bytes(&input, data, size);
	struct entry_tree image = { 0 }, layers[2] = { 0 };
	add_layers(&image, layers);
	for (size_t file = 0, at = 0; file < COUNT_OF(names) && at < size; file++) {
		entry_tree_add(&image,
		               (struct entry){ names[file], .content.json = input.data + at });
		at += strlen(input.data + at) + 1;
		if (file == 1)
			entry_tree_add(&image, (struct entry){ "/oci-layout" });
	}
	SCOPED(archive_listing_free) struct archive_listing listing = { 0 };
	error_free(members_list(&image, &listing));
	entry_tree_free(&image);
	entry_tree_free(&layers[0]);
	entry_tree_free(&layers[1]);
	return 0;
}
