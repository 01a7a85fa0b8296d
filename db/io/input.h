// A file, pipe or standard input, read once from start to end. gzip, zstd and xz are undone on the
// way, and the content is hashed as it passes. It is read, never mapped, so a file that shrinks
// meanwhile is an error and not a signal.
#pragma once

#include "db/base/error.h"

struct input {
	const uint8_t *data; // the unread bytes at hand; valid until the next input_fill()
	size_t available;
	uint64_t offset; // of `data` in the content
	bool ended;      // nothing follows the bytes at hand
	bool cut_short;  // the compressed stream stopped before its end
	struct input_source *source;
};

// "-" is standard input. Errors here and below do not name the path: the caller adds it.
MUST_USE struct error *input_open(const char *path, struct input *input);

// Reads `bytes`, which must outlive the input. For tests and fuzzing.
MUST_USE struct error *input_open_memory(const void *bytes, size_t size, struct input *input);

void input_close(struct input *input); // a zeroed one is fine

// Brings at least `wanted` bytes to hand, unless the content ends first. Bound `wanted`: the
// buffer grows to it.
MUST_USE struct error *input_fill(struct input *input, size_t wanted);

// `count` is at most `available`.
static inline void input_consume(struct input *input, size_t count)
{
	input->data += count;
	input->available -= count;
	input->offset += count;
}

// A large file is read by a second thread. This prevents that, for a caller with a better use for
// the core. A compressed one keeps its thread.
void input_forgo_thread(struct input *input);

// Passes over `count` bytes, or to the end.
MUST_USE struct error *input_skip(struct input *input, uint64_t count);

// Consumes the next line, and gives it without its "\n" or "\r\n" and not NUL-terminated. It is
// valid until the next call; `*line` is NULL at the end. A line over `limit` bytes is an error.
MUST_USE struct error *input_line(struct input *input, size_t limit, const char **line,
                                  size_t *length);

// For formats with a trailer: a descriptor for pread() if the input is a plain, uncompressed
// file, else -1.
int input_seekable_descriptor(const struct input *input);

// Starts again from the first byte. A pipe cannot.
bool input_can_rewind(const struct input *input);
MUST_USE struct error *input_rewind(struct input *input);

// Reads what is left and gives the XXH3-128 of the whole content. It may be called again.
MUST_USE struct error *input_finish(struct input *input, uint8_t digest[16]);
