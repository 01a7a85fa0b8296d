// Pieces of a line of text. Each take_ function reads from the front of one and shortens it.
#pragma once

#include "db/base/compiler.h"

#include <string.h>

// Borrowed from the line, and not NUL-terminated.
struct slice {
	const char *start;
	size_t length;
};

static inline bool slice_is(struct slice slice, const char *text)
{
	return slice.length == strlen(text) && !memcmp(slice.start, text, slice.length);
}

static inline bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t' || byte == '\r';
}

static inline int digit_value(char byte)
{
	if (byte >= '0' && byte <= '9')
		return byte - '0';
	return byte >= 'a' && byte <= 'f' ? byte - 'a' + 10 : 16;
}

static inline const char *slice_end(struct slice slice)
{
	return slice.start + slice.length;
}

static inline struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){ start, (size_t)(end - start) };
}

static inline struct slice slice_trimmed(struct slice slice)
{
	const char *start = slice.start, *end = slice_end(slice);
	while (start < end && is_blank(*start))
		start++;
	while (start < end && is_blank(end[-1]))
		end--;
	return slice_between(start, end);
}

// The rest of `slice` after the first `text` in it; its `start` is NULL if there is none.
static inline struct slice slice_after(struct slice slice, const char *text)
{
	const char *found =
	        slice.length ? memmem(slice.start, slice.length, text, strlen(text)) : NULL;
	return found ? slice_between(found + strlen(text), slice_end(slice)) : (struct slice){ 0 };
}

// Takes `text` off the front of `rest`, if it is there.
static inline bool take_text(struct slice *rest, const char *text)
{
	size_t length = strlen(text);
	if (rest->length < length || memcmp(rest->start, text, length) != 0)
		return false;
	*rest = slice_between(rest->start + length, slice_end(*rest));
	return true;
}

static inline bool take_number(struct slice *rest, unsigned base, uint64_t *number)
{
	size_t count = 0;
	uint64_t value = 0;
	for (int digit;
	     count < rest->length && (digit = digit_value(rest->start[count])) < (int)base;
	     count++) {
		if (value > UINT64_MAX / base)
			return false;
		value = value * base + (unsigned)digit;
	}
	*number = value;
	*rest = slice_between(rest->start + count, slice_end(*rest));
	return count != 0;
}

static inline bool take_hex(struct slice *rest, uint64_t *number)
{
	take_text(rest, "0x");
	return take_number(rest, 16, number);
}

static inline bool is_number(struct slice word, unsigned base, uint64_t *number)
{
	return take_number(&word, base, number) && !word.length;
}

static inline struct slice take_word(struct slice *rest)
{
	const char *start = rest->start, *end = slice_end(*rest);
	while (start < end && is_blank(*start))
		start++;
	const char *stop = start;
	while (stop < end && !is_blank(*stop))
		stop++;
	*rest = slice_between(stop, end);
	return slice_between(start, stop);
}
