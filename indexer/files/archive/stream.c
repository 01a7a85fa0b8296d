#include "indexer/files/archive/stream.h"

#include "db/base/text.h"

#include <errno.h>
#include <unistd.h>

#define DAMAGED "archive is cut short or damaged: "

static struct error *damaged(const char *cause)
{
	return error_hint(error_new(ERR_INPUT, DAMAGED "%s", cause ? cause : "it ends too soon"),
	                  "Copy or download it again.");
}

static struct error *read_some(struct stream *stream, uint8_t *bytes, size_t room, size_t *count)
{
	ssize_t got = stream->outer
	                      ? libarchive.read_data(stream->outer, bytes, room)
	                      : pread(stream->descriptor, bytes, room, (off_t)stream->bytes_read);
	stream->is_broken |= got < 0;
	if (got < 0)
		return stream->outer ? damaged(libarchive.error_string(stream->outer))
		                     : error_errno(ERR_INPUT, "cannot be read");
	*count = (size_t)got;
	stream->bytes_read += *count;
	return NULL;
}

struct error *stream_peek(struct stream *stream)
{
	return read_some(stream, stream->head, sizeof stream->head, &stream->head_size);
}

bool stream_has_magic(const struct stream *stream, size_t offset, const char *magic)
{
	return stream->head_size >= offset + strlen(magic) &&
	       !memcmp(stream->head + offset, magic, strlen(magic));
}

struct error *stream_next(struct stream *stream, struct cursor *bytes)
{
	if (!stream->head_taken) {
		stream->head_taken = true;
		*bytes = cursor_over(stream->head, stream->head_size);
		return NULL;
	}
	if (!stream->block)
		stream->block = xmalloc(STREAM_BLOCK_BYTES);
	*bytes = cursor_over(stream->block, 0);
	return read_some(stream, stream->block, STREAM_BLOCK_BYTES, &bytes->size);
}

static struct error *next_decompressed(struct stream *stream, struct cursor *bytes)
{
	*bytes = cursor_over(stream->plain, 0);
	while (!bytes->size) {
		// Input first: without it, xz would wait for its threads instead of feeding them.
		if (!cursor_left(&stream->packed))
			TRY(stream_next(stream, &stream->packed));
		TRY(decompressor_run(stream->decompressor, &stream->packed, stream->plain,
		                     STREAM_BLOCK_BYTES, &bytes->size));
		if (!bytes->size && !stream->packed.size)
			return decompressor_at_end(stream->decompressor) ? NULL : damaged(NULL);
	}
	return NULL;
}

static la_ssize_t supply(struct archive *archive, void *context, const void **block)
{
	struct stream *stream = context;
	struct cursor bytes = { 0 };
	if (!stream->failure)
		stream->failure = stream->decompressor ? next_decompressed(stream, &bytes)
		                                       : stream_next(stream, &bytes);
	*block = bytes.data;
	if (!stream->failure)
		return (la_ssize_t)bytes.size;
	const char *cause = stream->failure->text;
	libarchive.set_error(archive, EIO, "%s",
	                     starts_with(cause, DAMAGED) ? cause + strlen(DAMAGED) : cause);
	return -1;
}

// Naming each format keeps the parsers of all the others, and their libraries, out of the program.
static struct archive *new_reader(const struct stream *stream)
{
	struct archive *archive = libarchive.read_new();
	if (!archive)
		out_of_memory();
	libarchive.read_support_filter_bzip2(archive);
	libarchive.read_support_format_tar(archive);
	libarchive.read_support_format_zip(archive);
	if (stream_has_magic(stream, 0, "!<arch>\ndebian-binary"))
		libarchive.read_support_format_ar(archive);
	if (stream_has_magic(stream, 0, "\xed\xab\xee\xdb")) {
		libarchive.read_support_filter_rpm(archive);
		libarchive.read_support_filter_gzip(archive);
		libarchive.read_support_filter_xz(archive);
		libarchive.read_support_filter_lzma(archive);
		libarchive.read_support_filter_zstd(archive);
		libarchive.read_support_format_cpio(archive);
	}
	return archive;
}

struct error *stream_open_archive(struct stream *stream)
{
	TRY(libarchive_load());
	stream->archive = new_reader(stream);
	// libarchive does not check gzip's CRC, and would pass a damaged program off as sound. It
	// also undoes xz on one thread only.
	stream->decompressor = decompressor_for(stream->head, stream->head_size);
	if (stream->decompressor)
		stream->plain = xmalloc(STREAM_BLOCK_BYTES);
	int result = stream->outer || stream->decompressor
	                     ? libarchive.read_open(stream->archive, stream, NULL, supply, NULL)
	                     : libarchive.read_open_fd(stream->archive, stream->descriptor,
	                                               STREAM_BLOCK_BYTES);
	if (result >= ARCHIVE_WARN)
		return NULL;
	bool is_package = stream_has_magic(stream, 0, "\xed\xab\xee\xdb");
	if (stream->failure || is_package || libarchive.error_number(stream->archive) != EILSEQ)
		return stream_archive_error(stream);
	libarchive.read_free(stream->archive);
	stream->archive = NULL;
	return NULL;
}

struct error *stream_archive_error(struct stream *stream)
{
	struct error *failure = stream->failure;
	stream->failure = NULL;
	return failure ? failure : damaged(libarchive.error_string(stream->archive));
}

struct error *stream_finish(struct stream *stream)
{
	struct cursor bytes = { .size = stream->decompressor != NULL };
	while (bytes.size)
		TRY(next_decompressed(stream, &bytes));
	return NULL;
}

void stream_close(struct stream *stream)
{
	if (stream->archive)
		libarchive.read_free(stream->archive);
	decompressor_free(stream->decompressor);
	error_free(stream->failure);
	free(stream->plain);
	free(stream->block);
}
