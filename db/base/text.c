#include "db/base/text.h"

#include "db/base/vec.h"

#include <stdio.h>
#include <utf8proc.h>

static const char HEX_DIGITS[] = "0123456789abcdef";

void text_reserve(struct text *text, size_t extra)
{
	if (text->capacity - text->length > extra)
		return;
	text->data = vec_grow(text->data, &text->capacity, text->length + extra + 64, 1);
	text->data[text->length] = 0;
}

void text_format(struct text *text, const char *format, ...)
{
	for (size_t room = 64;;) {
		text_reserve(text, room);
		va_list arguments;
		va_start(arguments, format);
		int needed = vsnprintf(text->data + text->length, room + 1, format, arguments);
		va_end(arguments);
		if (needed < 0)
			out_of_memory();
		if ((size_t)needed <= room) {
			text->length += (size_t)needed;
			return;
		}
		room = (size_t)needed;
	}
}

static inline void add_digits(struct text *text, uint64_t value, unsigned base)
{
	char digits[20];
	size_t first = sizeof digits;
	do {
		digits[--first] = HEX_DIGITS[value % base];
		value /= base;
	} while (value);
	text_add_bytes(text, digits + first, sizeof digits - first);
}

void text_add_decimal(struct text *text, uint64_t value)
{
	add_digits(text, value, 10);
}

void text_add_address(struct text *text, uint64_t address)
{
	text_add(text, "0x");
	add_digits(text, address, 16);
}

void text_add_hex(struct text *text, const void *bytes, size_t length)
{
	text_reserve(text, 2 * length);
	hex_encode(bytes, length, text->data + text->length);
	text->length += 2 * length;
}

size_t plain_prefix_length(const char *bytes, size_t length)
{
	const uint64_t ones = UINT64_MAX / 255;
	size_t at = 0;
	for (uint64_t word; at + sizeof word <= length; at += sizeof word) {
		memcpy(&word, bytes + at, sizeof word);
		// Each term sets a byte's top bit: from 0x80, at 0x7f, below a space, at the two
		// signs.
		uint64_t odd = word | (word + ones) | (word - ones * ' ') |
		               ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
		if (odd & ones * 0x80)
			break;
	}
	while (at < length && bytes[at] >= ' ' && bytes[at] <= '~' && bytes[at] != '"' &&
	       bytes[at] != '\\')
		at++;
	return at;
}

static size_t decode(const char *bytes, size_t length, int32_t *character)
{
	ssize_t used = utf8proc_iterate((const uint8_t *)bytes, (ssize_t)length, character);
	return used > 0 ? (size_t)used : 0;
}

size_t utf8_length(const char *bytes, size_t length)
{
	int32_t character;
	return decode(bytes, length, &character);
}

size_t utf8_next(const char *bytes, size_t length, size_t *columns)
{
	int32_t character;
	size_t used = decode(bytes, length, &character);
	*columns = used ? (size_t)utf8proc_charwidth(character) : 1;
	return used ? used : 1;
}

// The length of the character at `bytes` if a terminal only prints it, else 0.
static size_t harmless_length(const char *bytes, size_t length)
{
	if (LIKELY(*bytes >= ' ' && *bytes <= '~'))
		return 1;
	int32_t character;
	size_t used = decode(bytes, length, &character);
	bool reorders_text = (character >= 0x2028 && character <= 0x202e) ||
	                     (character >= 0x2066 && character <= 0x2069);
	return reorders_text || utf8proc_category(character) == UTF8PROC_CATEGORY_CC ? 0 : used;
}

void text_add_visible(struct text *text, const char *bytes, size_t length)
{
	size_t start = 0;
	for (size_t at = plain_prefix_length(bytes, length); at < length;) {
		size_t width = harmless_length(bytes + at, length - at);
		if (width) {
			at += width;
			continue;
		}
		text_add_bytes(text, bytes + start, at - start);
		text_add(text, "\\x");
		text_add_hex(text, bytes + at, 1);
		start = ++at;
	}
	text_add_bytes(text, bytes + start, length - start);
}

void text_free(struct text *text)
{
	free(text->data);
	*text = (struct text){ 0 };
}

void hex_encode(const void *bytes, size_t length, char *digits)
{
	const uint8_t *source = bytes;
	for (size_t i = 0; i < length; i++) {
		*digits++ = HEX_DIGITS[source[i] >> 4];
		*digits++ = HEX_DIGITS[source[i] & 15];
	}
	*digits = 0;
}

static int hex_value(char digit)
{
	if (digit >= '0' && digit <= '9')
		return digit - '0';
	int lower = digit | 0x20;
	return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool hex_decode(const char *digits, size_t length, uint8_t *bytes)
{
	for (size_t i = 0; i < length; i++) {
		int high = hex_value(digits[2 * i]);
		int low = high < 0 ? -1 : hex_value(digits[2 * i + 1]);
		if (low < 0)
			return false;
		bytes[i] = (uint8_t)(high << 4 | low);
	}
	return true;
}

bool parse_decimal(const char *digits, uint64_t *value)
{
	*value = 0;
	for (const char *at = digits; *at; at++)
		if (*at < '0' || *at > '9' || __builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, (uint64_t)(*at - '0'), value))
			return false;
	return *digits != 0;
}
