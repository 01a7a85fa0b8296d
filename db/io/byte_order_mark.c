#include "db/io/byte_order_mark.h"

#include <utf8proc.h>

enum {
	MARK = 0xfeff,
	SWAPPED_MARK = 0xfffe,
	HIGH_SURROGATE = 0xd800,
	LOW_SURROGATE = 0xdc00,
	SURROGATE_BITS = 10,
	FIRST_PAIRED = 0x10000,
};

size_t byte_order_mark_length(const void *bytes, size_t size)
{
	size_t length = strlen(UTF8_BYTE_ORDER_MARK);
	return size >= length && !memcmp(bytes, UTF8_BYTE_ORDER_MARK, length) ? length : 0;
}

static int32_t unit_at(const uint8_t *bytes, bool big_endian)
{
	return big_endian ? bytes[0] << 8 | bytes[1] : bytes[1] << 8 | bytes[0];
}

// Not by iconv(), whose converters a static program cannot load.
static void add_utf16(struct text *out, const uint8_t *bytes, size_t size, bool big_endian)
{
	for (size_t at = 0; at + 2 <= size; at += 2) {
		int32_t character = unit_at(bytes + at, big_endian);
		int32_t next = at + 4 <= size ? unit_at(bytes + at + 2, big_endian) : 0;
		if ((character - HIGH_SURROGATE) >> SURROGATE_BITS == 0 &&
		    (next - LOW_SURROGATE) >> SURROGATE_BITS == 0) {
			character = FIRST_PAIRED +
			            ((character - HIGH_SURROGATE) << SURROGATE_BITS) + next -
			            LOW_SURROGATE;
			at += 2;
		}
		uint8_t encoded[4];
		text_add_bytes(out, encoded, (size_t)utf8proc_encode_char(character, encoded));
	}
}

void text_add_file(struct text *out, const void *bytes, size_t size)
{
	const uint8_t *start = bytes;
	int32_t first = size >= 2 ? unit_at(start, false) : 0;
	size_t skipped = byte_order_mark_length(bytes, size);
	if (first == MARK || first == SWAPPED_MARK)
		add_utf16(out, start + 2, size - 2, first == SWAPPED_MARK);
	else
		text_add_bytes(out, start + skipped, size - skipped);
}
