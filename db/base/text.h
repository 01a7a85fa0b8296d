// A growable byte string, always NUL-terminated. A zeroed one is empty.
#pragma once

#include "db/base/memory.h"

#include <string.h>

struct text {
	char *data;
	size_t length, capacity;
};

// Makes room for `extra` more bytes and the terminator.
void text_reserve(struct text *text, size_t extra);

static inline void text_add_bytes(struct text *text, const void *bytes, size_t length)
{
	if (text->capacity - text->length <= length)
		text_reserve(text, length);
	if (length)
		memcpy(text->data + text->length, bytes, length);
	text->length += length;
	text->data[text->length] = 0;
}

static inline void text_add(struct text *text, const char *string)
{
	text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(struct text *text, char byte)
{
	text_add_bytes(text, &byte, 1);
}

// Borrowed until the next change; "" when empty.
static inline const char *text_string(const struct text *text)
{
	return text->data ? text->data : "";
}

static inline void text_truncate(struct text *text, size_t length)
{
	text->length = length;
	if (text->data)
		text->data[length] = 0;
}

PRINTF(2, 3) void text_format(struct text *text, const char *format, ...);
void text_add_decimal(struct text *text, uint64_t value);
void text_add_address(struct text *text, uint64_t address); // "0x1f40"
void text_add_hex(struct text *text, const void *bytes, size_t length);

// Adds bytes for a terminal: control characters and broken UTF-8 become \xNN.
void text_add_visible(struct text *text, const char *bytes, size_t length);

void text_free(struct text *text);

// How many bytes at the start need no escape in any output: printable ASCII but for `"` and `\`.
size_t plain_prefix_length(const char *bytes, size_t length);

// The length of the well-formed UTF-8 character at `bytes`, or 0. `length` is at least 1.
size_t utf8_length(const char *bytes, size_t length);

// The length of the character at `bytes`, and the columns that it takes in a terminal. A stray byte
// counts as a character of one column.
size_t utf8_next(const char *bytes, size_t length, size_t *columns);

// Writes 2 * `length` digits and a NUL.
void hex_encode(const void *bytes, size_t length, char *digits);

// Reads 2 * `length` digits of either case. False if any is not a hex digit.
bool hex_decode(const char *digits, size_t length, uint8_t *bytes);

// A whole string as a decimal number, without sign or blanks. False if it is none, or too big.
bool parse_decimal(const char *digits, uint64_t *value);

static inline bool starts_with(const char *string, const char *prefix)
{
	// Most differ at once, which saves the call.
	return !*prefix || (*string == *prefix && !strncmp(string, prefix, strlen(prefix)));
}

static inline bool ends_with(const char *string, const char *suffix)
{
	size_t length = strlen(string), suffix_length = strlen(suffix);
	return length >= suffix_length && !strcmp(string + length - suffix_length, suffix);
}
