// Reads the values of DWARF's attribute forms, without interpreting them.
#pragma once

#include "db/io/cursor.h"

struct encoding {
	uint16_t version;
	uint8_t address_size, offset_size;
};

enum { FORM_SIZE_VARIES = -1 };

// The size of a form's values, or FORM_SIZE_VARIES.
int form_size(uint64_t form, const struct encoding *encoding);

bool form_is_uleb(uint64_t form);

// Passes over one value, and gives it if it is a number, an offset or an index; else 0. An unknown
// form is an overrun.
uint64_t form_read(struct cursor *bytes, uint64_t form, const struct encoding *encoding);

// Reads the length that a unit or a line table starts with, and ends the cursor where that ends.
// Returns the size of its offsets.
uint8_t cursor_enter_unit(struct cursor *bytes);

int64_t cursor_sleb(struct cursor *bytes);

// As cursor_uint() for `size` 1 to 8, but one load where eight bytes are left.
static inline uint64_t cursor_fixed(struct cursor *bytes, unsigned size)
{
	if (UNLIKELY(cursor_left(bytes) < sizeof(uint64_t) || bytes->big_endian))
		return cursor_uint(bytes, size);
	uint64_t value;
	memcpy(&value, bytes->data + bytes->position, sizeof value);
	bytes->position += size;
	return value & UINT64_MAX >> (64 - 8 * size);
}

// As cursor_uleb(), with the usual single byte inline.
static inline uint64_t cursor_small_uleb(struct cursor *bytes)
{
	if (LIKELY(cursor_left(bytes) && bytes->data[bytes->position] < 0x80))
		return bytes->data[bytes->position++];
	return cursor_uleb(bytes);
}
