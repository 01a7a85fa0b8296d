// The bytes of one file, which lies on disk or is the present entry of an archive, and libarchive
// reading them as an archive in turn. A stream must stay where it is until it is closed.
#pragma once

#include "db/io/decompressor.h"
#include "indexer/files/archive/libarchive.h"

enum { STREAM_HEAD_BYTES = 512, STREAM_BLOCK_BYTES = 128 << 10 };

struct stream {
	struct archive *outer; // or NULL to read `descriptor`, which is borrowed
	int descriptor;
	uint64_t modified_ns; // of an entry
	uint8_t head[STREAM_HEAD_BYTES];
	size_t head_size;
	bool head_taken;
	bool is_broken; // its own bytes could not be read
	uint64_t bytes_read;
	uint8_t *block;

	struct archive *archive; // once it is opened as one
	struct decompressor *decompressor;
	struct cursor packed;
	uint8_t *plain;
	struct error *failure; // met on libarchive's behalf
};

// Fills `head`, which is short only if the file is.
MUST_USE struct error *stream_peek(struct stream *stream);

bool stream_has_magic(const struct stream *stream, size_t offset, const char *magic);

// The next bytes, the head first. They last until the next call, and are empty at the end.
MUST_USE struct error *stream_next(struct stream *stream, struct cursor *bytes);

// Sets `archive`, or leaves it NULL if the bytes are of no format that is known.
MUST_USE struct error *stream_open_archive(struct stream *stream);

// Why the last call on `archive` failed.
MUST_USE NEVER_NULL struct error *stream_archive_error(struct stream *stream);

// Reads on from the last entry to the checksum of the compressed data.
MUST_USE struct error *stream_finish(struct stream *stream);

void stream_close(struct stream *stream);
