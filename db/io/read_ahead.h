// Runs a producer of bytes on a thread of its own, a few blocks ahead of their reader.
#pragma once

#include "db/base/error.h"

// Where a read should land. On AMD's processors the kernel copies up to five times as slowly to an
// address that is a little past the source's place in its page.
enum { READ_ALIGNMENT = 4096 };

// This many bytes before each block are the reader's, to put what it has left of the last one.
enum { READ_AHEAD_HEADROOM = 64 << 10 };

// Writes at most `room` bytes. `*count` is 0 only at the end. It must not block for long.
typedef struct error *byte_producer(void *context, uint8_t *bytes, size_t room, size_t *count);

// NULL if no thread can be had. Until it is stopped, only that thread may use `context`.
struct read_ahead *read_ahead_start(byte_producer *produce, void *context);
void read_ahead_stop(struct read_ahead *ahead); // NULL is fine

// The next block; an empty one is the last. The one before stays valid until the call after this.
MUST_USE struct error *read_ahead_next(struct read_ahead *ahead, uint8_t **bytes, size_t *size);
