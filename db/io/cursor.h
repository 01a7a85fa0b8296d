// Reads untrusted bytes. An overrun sticks and yields zeros, so a decoder reads like its
// format's table and checks `overrun` once, before it uses the values.
#pragma once

#include "db/base/compiler.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "sledmap runs on little-endian hosts");

struct cursor {
	const uint8_t *data;
	size_t size, position;
	bool big_endian, overrun;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
	return (struct cursor){ .data = data, .size = size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->overrun ? 0 : cursor->size - cursor->position;
}

// The next `count` bytes, or NULL on an overrun.
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t count)
{
	if (cursor->overrun || count > cursor->size - cursor->position) {
		cursor->overrun = true;
		return NULL;
	}
	if (!cursor->data)
		return NULL;
	const uint8_t *bytes = cursor->data + cursor->position;
	cursor->position += count;
	return bytes;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t count)
{
	(void)cursor_bytes(cursor, count);
}

// An unsigned integer of 1 to 8 bytes, in the cursor's byte order.
static inline uint64_t cursor_uint(struct cursor *cursor, size_t width)
{
	const uint8_t *bytes = cursor_bytes(cursor, width);
	uint64_t value = 0;
	if (bytes)
		memcpy(&value, bytes, width);
	return cursor->big_endian ? __builtin_bswap64(value) >> (64 - 8 * width) : value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
	return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	return cursor_uint(cursor, 8);
}

// An unsigned LEB128 number. Bits past the 64th are dropped.
static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift = LESSER(shift + 7, 64U)) {
		uint8_t byte = cursor_u8(cursor);
		if (shift < 64)
			value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return value;
	}
}

// A NUL-terminated string inside the data; "" and an overrun when the NUL is missing.
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t left = cursor_left(cursor);
	const char *start = left ? (const char *)cursor->data + cursor->position : "";
	return cursor_bytes(cursor, strnlen(start, left) + 1) ? start : "";
}
