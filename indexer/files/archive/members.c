#include "indexer/files/archive/members.h"

#include "db/base/limits.h"
#include "db/io/path.h"
#include "indexer/files/archive/image_manifest.h"

#define WHITEOUT ".wh."
#define OPAQUE_WHITEOUT ".wh..wh..opq"

struct lister {
	struct archive_listing *listing;
	struct text prefix; // what leads to the present tree, such as "/app.deb!"
	uint64_t visited_bytes;
};

// What the upper layers of an image hide in the lower ones, as sets of hashed names.
struct cover {
	struct map names;
	struct map contents; // everything below these
};

static void cover_free(struct cover *cover)
{
	map_free(&cover->names);
	map_free(&cover->contents);
}

static bool lies_below(const struct map *directories, const char *name)
{
	if (!directories->count)
		return false;
	for (const char *slash = name; slash; slash = strchr(slash + 1, '/'))
		if (map_get(directories, hash_bytes(name, (size_t)(slash - name))) != NONE)
			return true;
	return false;
}

static bool is_covered(const struct cover *cover, const char *name)
{
	return cover && (map_get(&cover->names, hash_string(name)) != NONE ||
	                 lies_below(&cover->contents, name));
}

static void cover_add(struct cover *cover, const struct entry *entry)
{
	const char *last = path_name(entry->name);
	size_t parent = (size_t)(last - entry->name) - 1;
	if (!strcmp(last, OPAQUE_WHITEOUT)) {
		map_put(&cover->contents, hash_bytes(entry->name, parent), 0);
		return;
	}
	bool is_whiteout = starts_with(last, WHITEOUT);
	SCOPED(text_free) struct text name = { 0 };
	text_add_bytes(&name, entry->name, parent + 1);
	text_add(&name, is_whiteout ? last + strlen(WHITEOUT) : last);
	map_put(&cover->names, hash_string(name.data), 0);
	if (is_whiteout || entry->type != ENTRY_DIRECTORY)
		map_put(&cover->contents, hash_string(name.data), 0);
}

static void add_member(struct lister *lister, const char *name, const struct entry_content *content)
{
	struct arena *arena = &lister->listing->arena;
	VEC_PUSH(&lister->listing->members,
	         (struct archive_member){
	                 arena_format(arena, "%s%s", text_string(&lister->prefix), name),
	                 content->fault ? arena_string(arena, content->fault) : "",
	                 content->elf ? *content->elf
	                              : (struct member_facts){ .kind = MEMBER_DAMAGED },
	                 content->offset });
}

// Hard links and shared layers let a few entries stand for very many.
static struct error *count_visit(struct lister *lister, size_t bytes)
{
	lister->visited_bytes += sizeof(struct entry) + lister->prefix.length + bytes;
	if (lister->visited_bytes <= LIMIT_ARCHIVE_LISTING_BYTES)
		return NULL;
	return error_hint(error_new(ERR_INPUT, "its list of files takes over %d MiB",
	                            LIMIT_ARCHIVE_LISTING_BYTES >> 20),
	                  "If that is right, unpack it, and index the directory.");
}

static struct error *list_tree(struct lister *lister, const struct entry_tree *tree,
                               const struct cover *cover);

static struct error *list_layers(struct lister *lister, const struct image_list *list,
                                 struct span layers)
{
	SCOPED(cover_free) struct cover cover = { 0 };
	for (uint32_t above = layers.count; above; above--) {
		const struct entry_tree *layer = list->layers.items[layers.first + above - 1];
		TRY(list_tree(lister, layer, &cover));
		VEC_EACH (entry, &layer->entries)
			cover_add(&cover, entry);
	}
	return NULL;
}

// Of several images, each is named as if it were an archive of its own.
static struct error *list_images(struct lister *lister, const struct image_list *list,
                                 const char *directory)
{
	SCOPED(map_free) struct map names = { 0 };
	size_t outer = lister->prefix.length;
	for (uint32_t i = 0; i < list->images.count; i++) {
		const struct image *image = &list->images.items[i];
		if (*directory)
			text_format(&lister->prefix, "%s!", directory);
		bool is_unique =
		        *image->name && map_intern(&names, hash_string(image->name), i) == i;
		if (list->images.count > 1 && is_unique)
			text_format(&lister->prefix, "/%s!", image->name);
		else if (list->images.count > 1)
			text_format(&lister->prefix, "/%u!", i + 1);
		TRY(list_layers(lister, list, image->layers));
		text_truncate(&lister->prefix, outer);
	}
	return NULL;
}

// If `marker` stands in the directory of an image, lists that, and adds it to `image_directories`.
static struct error *list_images_beside(struct lister *lister, const struct entry_tree *tree,
                                        const struct entry *marker, struct map *image_directories)
{
	const char *last = path_name(marker->name);
	if (strcmp(last, "manifest.json") != 0 && strcmp(last, "oci-layout") != 0)
		return NULL;
	SCOPED(image_list_free) struct image_list list = { 0 };
	const char *directory =
	        arena_substring(&list.arena, marker->name, (size_t)(last - marker->name) - 1);
	if (map_get(image_directories, hash_string(directory)) != NONE)
		return NULL;
	TRY(count_visit(lister, marker->content.json ? strlen(marker->content.json) : 0));
	struct error *err = image_list_read(tree, directory, &list);
	if (err || list.images.count)
		map_put(image_directories, hash_string(directory), 0);
	if (!err)
		return list_images(lister, &list, directory);
	if (!*directory && !lister->prefix.length)
		return err;
	add_member(lister, marker->name, &(struct entry_content){ .fault = err->text });
	error_free(err);
	return NULL;
}

// A symbolic link adds nothing: what it leads to in the archive is listed under its own name.
static struct error *list_entry(struct lister *lister, const struct entry_tree *tree,
                                const struct entry *entry, const struct map *image_directories)
{
	const struct entry *file =
	        entry->type == ENTRY_HARD_LINK ? entry_tree_follow(tree, entry->name) : entry;
	if (!file)
		return NULL;
	const struct entry_content *content = &file->content;
	if (content->elf)
		add_member(lister, entry->name, content);
	if ((!content->nested && !content->fault) || lies_below(image_directories, entry->name))
		return NULL;
	if (content->fault) {
		add_member(lister, entry->name, content);
		return NULL;
	}
	size_t outer = lister->prefix.length;
	text_format(&lister->prefix, "%s!", entry->name);
	TRY(list_tree(lister, content->nested, NULL));
	text_truncate(&lister->prefix, outer);
	return NULL;
}

static struct error *list_tree(struct lister *lister, const struct entry_tree *tree,
                               const struct cover *cover)
{
	SCOPED(map_free) struct map image_directories = { 0 };
	SCOPED(vec_free) VEC(const struct entry *) visible = { 0 };
	VEC_EACH (entry, &tree->entries) {
		TRY(count_visit(lister, strlen(entry->name)));
		if (!is_covered(cover, entry->name))
			VEC_PUSH(&visible, entry);
	}
	VEC_EACH (entry, &visible)
		TRY(list_images_beside(lister, tree, *entry, &image_directories));
	VEC_EACH (entry, &visible)
		TRY(list_entry(lister, tree, *entry, &image_directories));
	return NULL;
}

struct error *members_list(const struct entry_tree *root, struct archive_listing *listing)
{
	struct lister lister = { listing };
	struct error *err = list_tree(&lister, root, NULL);
	text_free(&lister.prefix);
	VEC_SORT(&listing->members, compare_string);
	return err;
}
