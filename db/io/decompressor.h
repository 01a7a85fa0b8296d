// Undoes gzip, zstd and xz piece by piece. Streams that follow one another read as one.
#pragma once

#include "db/base/error.h"
#include "db/io/cursor.h"

enum { COMPRESSION_MAGIC_SIZE = 4 };

// NULL unless `head` begins a compressed stream.
struct decompressor *decompressor_for(const uint8_t *head, size_t size);
void decompressor_free(struct decompressor *decompressor); // NULL is fine

// Takes from `packed` and writes at most `room` bytes. With nothing left in `packed`, a `*count`
// of 0 asks for more.
MUST_USE struct error *decompressor_run(struct decompressor *decompressor, struct cursor *packed,
                                        uint8_t *bytes, size_t room, size_t *count);

// Whether the bytes so far end where a stream does.
bool decompressor_at_end(const struct decompressor *decompressor);
