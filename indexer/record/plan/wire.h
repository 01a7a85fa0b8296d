// What plan files and recordings share: little-endian numbers, the name of a build, and a checksum
// at the end.
#pragma once

#include "db/base/text.h"
#include "db/io/cursor.h"
#include "db/io/input.h"
#include "db/records/table.h"

static inline void wire_put(struct text *out, uint64_t value, size_t width)
{
	text_add_bytes(out, &value, width);
}

void wire_put_uleb(struct text *out, uint64_t value);
void wire_take_bytes(struct cursor *cursor, void *to, size_t size);

void wire_put_identity(struct text *out, const struct sha256 *sha256, const struct build_id *id,
                       uint64_t code_digest);
void wire_take_identity(struct cursor *cursor, struct sha256 *sha256, struct build_id *id,
                        uint64_t *code_digest);

// Appends the checksum of all that is there.
void wire_seal(struct text *out);

// All but the checksum, and whether that matches.
struct cursor wire_content(const uint8_t *bytes, size_t size);
bool wire_is_sealed(const uint8_t *bytes, size_t size);

// Brings the rest of the input to hand, unless it is over the limit. `what` is for the message.
MUST_USE struct error *wire_read_whole(struct input *input, const char *what, size_t limit);
