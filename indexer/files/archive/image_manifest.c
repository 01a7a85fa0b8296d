#include "indexer/files/archive/image_manifest.h"

#include "db/base/limits.h"
#include "db/io/byte_order_mark.h"
#include "db/io/path.h"

#include <jansson.h>

struct manifest_reader {
	const struct entry_tree *tree;
	const char *directory;
	struct image_list *list;
	unsigned manifests; // looked for so far
};

static const struct entry *find_entry(const struct manifest_reader *reader, const char *name)
{
	SCOPED(free_string) char *joined = xformat("%s/%s", reader->directory, name);
	SCOPED(text_free) struct text path = { 0 };
	path_add_normalised(&path, NULL, joined);
	return entry_tree_follow(reader->tree, path.data);
}

static struct error *damaged(const char *name, const char *cause)
{
	return error_hint(
	        error_new(ERR_INPUT, "image is incomplete or damaged: %s: %s", name, cause),
	        "Save the image again.");
}

static struct error *parse(const struct manifest_reader *reader, const char *name, json_t **json)
{
	const struct entry *entry = find_entry(reader, name);
	if (!entry || !entry->content.json)
		return damaged(name, entry ? "it is not JSON" : "it is missing");
	const char *text = entry->content.json;
	if (strlen(text) > LIMIT_IMAGE_MANIFEST_BYTES)
		return error_new(ERR_INPUT, "the image's %s is longer than %d MiB", name,
		                 LIMIT_IMAGE_MANIFEST_BYTES >> 20);
	json_error_t fault;
	*json = json_loads(text + byte_order_mark_length(text, strlen(text)), 0, &fault);
	return *json ? NULL : damaged(name, fault.text);
}

static const char *text_of(const json_t *value)
{
	return json_is_string(value) ? json_string_value(value) : "";
}

static const char *field(const json_t *object, const char *key)
{
	return text_of(json_object_get(object, key));
}

static void add_image(struct image_list *list, const char *name)
{
	VEC_PUSH(&list->images, (struct image){ arena_string(&list->arena, name),
	                                        { (uint32_t)list->layers.count } });
}

static struct error *add_layer(struct manifest_reader *reader, const char *name)
{
	struct image *image = &VEC_LAST(&reader->list->images);
	if (image->layers.count == LIMIT_IMAGE_LAYERS)
		return error_new(ERR_INPUT, "an image has over %d layers", LIMIT_IMAGE_LAYERS);
	const struct entry *entry = find_entry(reader, name);
	if (!entry)
		return damaged(name, "this layer is missing");
	if (!entry->content.nested)
		return damaged(name, entry->content.fault ? entry->content.fault
		                                          : "this layer is not a tar file");
	VEC_PUSH(&reader->list->layers, entry->content.nested);
	image->layers.count++;
	return NULL;
}

static struct error *count_manifest(struct manifest_reader *reader)
{
	if (++reader->manifests <= LIMIT_IMAGE_MANIFESTS)
		return NULL;
	return error_hint(
	        error_new(ERR_INPUT, "it lists over %d image manifests", LIMIT_IMAGE_MANIFESTS),
	        "Save fewer images to one file.");
}

static struct error *read_docker_images(struct manifest_reader *reader, const json_t *manifests)
{
	for (size_t i = 0; i < json_array_size(manifests); i++) {
		const json_t *manifest = json_array_get(manifests, i);
		const json_t *layers = json_object_get(manifest, "Layers");
		TRY(count_manifest(reader));
		add_image(reader->list,
		          text_of(json_array_get(json_object_get(manifest, "RepoTags"), 0)));
		for (size_t layer = 0; layer < json_array_size(layers); layer++)
			TRY(add_layer(reader, text_of(json_array_get(layers, layer))));
	}
	return NULL;
}

// "sha256:ab12" is kept as "blobs/sha256/ab12".
static char *blob_name(const json_t *descriptor)
{
	char *name = xformat("blobs/%s", field(descriptor, "digest"));
	char *colon = strchr(name, ':');
	if (colon)
		*colon = '/';
	return name;
}

// Signatures and attestations are manifests too, with layers that hold no files.
static struct error *read_oci_image(struct manifest_reader *reader, const json_t *layers,
                                    const char *name)
{
	bool has_files = false;
	for (size_t i = 0; i < json_array_size(layers); i++) {
		const json_t *layer = json_array_get(layers, i);
		const char *type = field(layer, "mediaType");
		if (*type && !strstr(type, ".tar"))
			continue;
		if (!has_files)
			add_image(reader->list, name);
		has_files = true;
		SCOPED(free_string) char *blob = blob_name(layer);
		TRY(add_layer(reader, blob));
	}
	return NULL;
}

static char *name_of(const json_t *descriptor, const char *outer_name)
{
	const char *tag = field(json_object_get(descriptor, "annotations"),
	                        "org.opencontainers.image.ref.name");
	const json_t *platform = json_object_get(descriptor, "platform");
	const char *name = *tag ? tag : outer_name, *processor = field(platform, "architecture");
	return xformat("%.255s%s%.32s%.32s", name, *name && *processor ? "-" : "", processor,
	               field(platform, "variant"));
}

// An index lists manifests and further indexes. It may name platforms that were never pulled.
static struct error *read_oci(struct manifest_reader *reader, const char *file, const char *name,
                              unsigned depth)
{
	if (depth == LIMIT_ARCHIVE_DEPTH)
		return damaged(file, "its indexes are nested too deeply");
	json_auto_t *json = NULL;
	TRY(parse(reader, file, &json));
	const json_t *manifests = json_object_get(json, "manifests");
	for (size_t i = 0; i < json_array_size(manifests); i++) {
		const json_t *descriptor = json_array_get(manifests, i);
		SCOPED(free_string) char *blob = blob_name(descriptor);
		SCOPED(free_string) char *inner_name = name_of(descriptor, name);
		TRY(count_manifest(reader));
		if (!depth || find_entry(reader, blob))
			TRY(read_oci(reader, blob, inner_name, depth + 1));
	}
	return read_oci_image(reader, json_object_get(json, "layers"), name);
}

struct error *image_list_read(const struct entry_tree *tree, const char *directory,
                              struct image_list *list)
{
	struct manifest_reader reader = { tree, directory, list };
	json_auto_t *manifests = NULL;
	struct error *err = parse(&reader, "manifest.json", &manifests);
	if (json_object_get(json_array_get(manifests, 0), "Layers"))
		return read_docker_images(&reader, manifests);
	const struct entry *manifest = find_entry(&reader, "manifest.json");
	bool is_layout = find_entry(&reader, "oci-layout");
	// A damaged manifest must not make an image pass for a tarball of its layers.
	if (err && !is_layout && manifest &&
	    (find_entry(&reader, "repositories") ||
	     (manifest->content.json && strstr(manifest->content.json, "\"RepoTags\""))))
		return err;
	error_free(err);
	if (!is_layout)
		return NULL;
	TRY(read_oci(&reader, OCI_INDEX_NAME, "", 0));
	return list->images.count ? NULL : damaged(OCI_INDEX_NAME, "it leads to no layers");
}

void image_list_free(struct image_list *list)
{
	vec_free(&list->images);
	vec_free(&list->layers);
	arena_free(&list->arena);
}
