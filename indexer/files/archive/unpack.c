#include "indexer/files/archive/unpack.h"

#include "db/base/limits.h"
#include "db/io/byte_order_mark.h"
#include "db/io/path.h"
#include "indexer/files/walk.h"

#include <elf.h>
#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

struct unpacker {
	struct unpacked *out;
	uint64_t allowed_bytes, unpacked_bytes; // of every level of nesting together
	uint64_t listing_bytes;                 // of entries, names and manifests
	unsigned depth;
	bool is_past_limit; // the error refuses the whole archive, and not just a nested one
};

bool has_archive_name(const char *path)
{
	static const char *const suffixes[] = { ".deb", ".ddeb", ".udeb", ".rpm", ".apk", ".tar",
		                                ".tgz", ".tbz2", ".txz",  ".zip", ".whl" };
	for (size_t i = 0; i < COUNT_OF(suffixes); i++)
		if (ends_with(path, suffixes[i]))
			return true;
	return strstr(path_name(path), ".tar.");
}

static struct error *refuse(struct unpacker *unpacker, struct error *err)
{
	unpacker->is_past_limit = true;
	return error_hint(err, "If that is right, unpack it, and index the directory.");
}

static struct error *count_unpacked(struct unpacker *unpacker, uint64_t bytes)
{
	if (bytes > unpacker->allowed_bytes - unpacker->unpacked_bytes)
		return refuse(unpacker, error_new(ERR_INPUT, "unpacks to over %d times its size",
		                                  LIMIT_EXPANSION));
	unpacker->unpacked_bytes += bytes;
	return NULL;
}

static struct error *count_listed(struct unpacker *unpacker, size_t bytes)
{
	unpacker->listing_bytes += bytes;
	if (unpacker->listing_bytes <= LIMIT_ARCHIVE_LISTING_BYTES)
		return NULL;
	return refuse(unpacker, error_new(ERR_INPUT, "its list of files takes over %d MiB",
	                                  LIMIT_ARCHIVE_LISTING_BYTES >> 20));
}

static struct error *read_elf(struct unpacker *unpacker, struct stream *stream,
                              struct entry_content *content)
{
	struct held_bytes *held = &unpacker->out->held;
	uint64_t memory = held_bytes_limit() - LESSER(held->size, held_bytes_limit());
	struct member_facts facts = { .modified_ns = stream->modified_ns };
	bool is_held = false;
	TRY(held_bytes_add(held, stream, LESSER(memory, unpacker->allowed_bytes), &is_held, &facts,
	                   &content->offset));
	if (facts.size > memory)
		return refuse(unpacker,
		              error_new(ERR_INPUT, "its programs take over half of the memory"));
	if (is_held)
		content->elf = memcpy(arena_alloc(&unpacker->out->arena, 1, sizeof facts), &facts,
		                      sizeof facts);
	return NULL;
}

// One that is too long is cut off just past the limit, for the manifest's parser to refuse.
static struct error *read_json(struct unpacker *unpacker, struct stream *stream,
                               struct entry_content *content)
{
	SCOPED(text_free) struct text json = { 0 };
	for (struct cursor bytes = { .size = 1 };
	     bytes.size && json.length <= LIMIT_IMAGE_MANIFEST_BYTES;) {
		TRY(stream_next(stream, &bytes));
		text_add_bytes(&json, bytes.data, bytes.size);
	}
	content->json = arena_string(&unpacker->out->arena, text_string(&json));
	return count_listed(unpacker, json.length);
}

static struct entry_tree *new_tree(struct unpacked *unpacked)
{
	VEC_PUSH(&unpacked->trees, xcalloc(1, sizeof(struct entry_tree)));
	return VEC_LAST(&unpacked->trees);
}

static struct error *read_entries(struct unpacker *unpacker, struct stream *stream,
                                  struct entry_tree *tree);

// Leaves `*nested` alone if the stream is no archive.
static struct error *read_archive(struct unpacker *unpacker, struct stream *stream,
                                  struct entry_tree **nested)
{
	if (unpacker->depth == LIMIT_ARCHIVE_DEPTH)
		return error_new(ERR_INPUT, "lies inside %d other archives, and is not read",
		                 LIMIT_ARCHIVE_DEPTH);
	TRY(stream_open_archive(stream));
	if (!stream->archive)
		return NULL;
	struct entry_tree *tree = new_tree(unpacker->out);
	unpacker->depth++;
	struct error *err = read_entries(unpacker, stream, tree);
	unpacker->depth--;
	TRY(err);
	*nested = tree;
	return NULL;
}

static bool looks_like_json(const struct stream *stream)
{
	for (size_t at = 0; at < stream->head_size; at++)
		if (!strchr(" \t\r\n" UTF8_BYTE_ORDER_MARK, stream->head[at]))
			return stream->head[at] == '{' || stream->head[at] == '[';
	return false;
}

static struct error *read_content(struct unpacker *unpacker, struct stream *stream,
                                  const char *name, struct entry_content *content)
{
	enum { TAR_MAGIC_OFFSET = 257 };
	bool is_blob = strstr(name, "/blobs/");
	if (stream_has_magic(stream, 0, ELFMAG))
		return read_elf(unpacker, stream, content);
	if ((is_blob || ends_with(name, "/manifest.json") || ends_with(name, "/" OCI_INDEX_NAME)) &&
	    !stream_has_magic(stream, TAR_MAGIC_OFFSET, "ustar") && looks_like_json(stream))
		return read_json(unpacker, stream, content);
	if (is_blob || has_archive_name(name) ||
	    stream_has_magic(stream, TAR_MAGIC_OFFSET, "ustar"))
		return read_archive(unpacker, stream, &content->nested);
	return NULL;
}

// A file that is damaged in itself spoils only its own entry.
static struct error *read_file(struct unpacker *unpacker, struct stream *stream,
                               struct entry *entry)
{
	TRY(stream_peek(stream));
	struct error *err = read_content(unpacker, stream, entry->name, &entry->content);
	if (!err || err->kind != ERR_INPUT || unpacker->is_past_limit || stream->is_broken)
		return err;
	entry->content.fault = arena_string(&unpacker->out->arena, err->text);
	error_free(err);
	return NULL;
}

// ".." stops at the top, so that no name leads out of the archive.
static const char *normalise(struct arena *arena, const char *directory, const char *name)
{
	SCOPED(text_free) struct text path = { 0 };
	path_add_normalised(&path, directory, name);
	return arena_string(arena, path.data);
}

static struct entry describe_entry(struct arena *arena, struct archive_entry *header)
{
	const char *name = libarchive.entry_pathname(header);
	const char *hard = libarchive.entry_hardlink(header),
	           *symbolic = libarchive.entry_symlink(header);
	struct entry entry = { normalise(arena, "/", name ? name : "?") };
	if (hard) {
		entry.type = ENTRY_HARD_LINK;
		entry.target = normalise(arena, "/", hard);
	} else if (symbolic) {
		SCOPED(free_string) char *directory = xformat("%s/..", entry.name);
		entry.type = ENTRY_SYMBOLIC_LINK;
		entry.target = normalise(arena, directory, symbolic);
	} else if (libarchive.entry_filetype(header) == AE_IFDIR) {
		entry.type = ENTRY_DIRECTORY;
	}
	return entry;
}

// How many bytes it takes to pass over the entry. The holes of a sparse file take none.
static uint64_t stored_size(struct archive_entry *header)
{
	if (!libarchive.entry_sparse_reset(header))
		return (uint64_t)libarchive.entry_size(header);
	uint64_t size = 0;
	for (la_int64_t at, length;
	     libarchive.entry_sparse_next(header, &at, &length) == ARCHIVE_OK;)
		size += (uint64_t)length;
	return size;
}

static uint64_t modified_ns(struct archive_entry *header)
{
	time_t seconds = libarchive.entry_mtime(header);
	return seconds <= 0 ? 0
	                    : (uint64_t)seconds * 1000000000 +
	                              (uint64_t)libarchive.entry_mtime_nsec(header);
}

// A zip file that was written to a pipe does not say how long an entry is.
static struct error *drain(struct unpacker *unpacker, struct stream *stream)
{
	TRY(count_unpacked(unpacker, stream->bytes_read));
	stream->head_taken = true;
	for (struct cursor bytes = { .size = 1 }; bytes.size;) {
		TRY(stream_next(stream, &bytes));
		TRY(count_unpacked(unpacker, bytes.size));
	}
	return NULL;
}

static struct error *read_entry(struct unpacker *unpacker, struct archive *archive,
                                struct archive_entry *header, struct entry_tree *tree)
{
	struct entry entry = describe_entry(&unpacker->out->arena, header);
	TRY(count_listed(unpacker, sizeof entry + strlen(entry.name) +
	                                   (entry.target ? strlen(entry.target) : 0)));
	TRY(count_unpacked(unpacker, stored_size(header)));
	SCOPED(stream_close) struct stream stream = { archive, .modified_ns = modified_ns(header) };
	if (entry.type == ENTRY_FILE || entry.type == ENTRY_HARD_LINK)
		TRY(read_file(unpacker, &stream, &entry));
	if (!libarchive.entry_size_is_set(header))
		TRY(drain(unpacker, &stream));
	else if (stream.bytes_read > stored_size(header))
		TRY(count_unpacked(unpacker, stream.bytes_read - stored_size(header)));
	// cpio, which rpm uses, has the bytes of a file with the last of its names.
	if (entry.type == ENTRY_HARD_LINK && stream.head_size)
		entry_tree_add(tree, (struct entry){ entry.target, .content = entry.content });
	entry_tree_add(tree, entry);
	return NULL;
}

// The files of a Debian package are those of its data.tar.
static struct error *keep_package_data(struct entry_tree *package)
{
	VEC_EACH (entry, &package->entries) {
		if (!starts_with(entry->name, "/data.tar"))
			continue;
		if (entry->content.fault)
			return error_hint(error_new(ERR_INPUT, "%s", entry->content.fault),
			                  "Copy or download it again.");
		if (!entry->content.nested)
			break;
		struct entry_tree *data = entry->content.nested, files = *data;
		*data = *package;
		*package = files;
		return NULL;
	}
	return error_hint(error_new(ERR_INPUT, "is a Debian package without a data.tar to read"),
	                  "Copy or download it again.");
}

static struct error *read_entries(struct unpacker *unpacker, struct stream *stream,
                                  struct entry_tree *tree)
{
	struct archive *archive = stream->archive;
	for (;;) {
		struct archive_entry *header;
		la_int64_t before = libarchive.filter_bytes(archive, 0);
		int result = libarchive.read_next_header(archive, &header);
		if (result == ARCHIVE_EOF)
			break;
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return stream_archive_error(stream);
		// In zip, the headers lie apart from the data.
		if (libarchive.format(archive) != ARCHIVE_FORMAT_ZIP)
			TRY(count_unpacked(
			        unpacker,
			        (uint64_t)(libarchive.filter_bytes(archive, 0) - before)));
		TRY(read_entry(unpacker, archive, header, tree));
		if (libarchive.read_data_skip(archive) < ARCHIVE_WARN)
			return stream_archive_error(stream);
	}
	TRY(stream_finish(stream));
	bool is_package =
	        (libarchive.format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_AR;
	return is_package ? keep_package_data(tree) : NULL;
}

static struct error *open_on_disk(struct unpacker *unpacker, const char *path, int *descriptor)
{
	struct stat status;
	*descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (*descriptor < 0 || fstat(*descriptor, &status))
		return error_hint(error_errno(ERR_INPUT, "cannot be opened"),
		                  "Check the path and its permissions.");
	unpacker->allowed_bytes += (uint64_t)status.st_size * LIMIT_EXPANSION;
	return NULL;
}

static struct error *read_layout_file(struct unpacker *unpacker, const char *path, const char *name,
                                      struct entry_tree *tree)
{
	SCOPED(close_descriptor) int descriptor = -1;
	TRY(error_wrap(open_on_disk(unpacker, path, &descriptor), "%s", name));
	SCOPED(stream_close) struct stream stream = { .descriptor = descriptor };
	struct entry entry = { normalise(&unpacker->out->arena, "/", name) };
	TRY(read_file(unpacker, &stream, &entry));
	entry_tree_add(tree, entry);
	return NULL;
}

static struct error *read_layout(struct unpacker *unpacker, const char *directory)
{
	SCOPED(walk_free) struct walk walk = { 0 };
	walk_paths(&(vec_string){ &directory, 1 }, &(struct walk_options){ 0 }, &walk);
	struct entry_tree *tree = new_tree(unpacker->out);
	VEC_EACH (file, &walk.files)
		if (file->kind == WALKED_FILE && !file->leads_out)
			TRY(read_layout_file(unpacker, file->path, file->relative, tree));
	unpacker->out->root = tree;
	return NULL;
}

static struct error *read_path(struct unpacker *unpacker, const char *path)
{
	struct stat status;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return read_layout(unpacker, path);
	SCOPED(close_descriptor) int descriptor = -1;
	TRY(open_on_disk(unpacker, path, &descriptor));
	SCOPED(stream_close) struct stream stream = { .descriptor = descriptor };
	TRY(stream_peek(&stream));
	return read_archive(unpacker, &stream, &unpacker->out->root);
}

struct error *unpack(const char *path, struct unpacked *unpacked)
{
	// libarchive gives names in the encoding of the locale, and none that this cannot spell.
	locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
	struct unpacker unpacker = { unpacked, .allowed_bytes = LIMIT_EXPANSION_ALLOWANCE_BYTES };
	struct error *err = read_path(&unpacker, path);
	uselocale(before);
	if (utf8)
		freelocale(utf8);
	return err;
}

void unpacked_free(struct unpacked *unpacked)
{
	VEC_EACH (tree, &unpacked->trees) {
		entry_tree_free(*tree);
		free(*tree);
	}
	vec_free(&unpacked->trees);
	held_bytes_free(&unpacked->held);
	arena_free(&unpacked->arena);
}
