// Where comments and literals end. Each function takes the first byte of one, in text that ends in
// a NUL, and gives the byte after it.
#pragma once

#include "db/records/source.h"

const char *comment_end(const char *at, enum source_language language);
const char *number_end(const char *at);

// A string, a character, or in Rust a lifetime.
const char *quoted_end(const char *at, enum source_language language);

// The raw string whose prefix, such as R or br, is the word from `word` to `at`. NULL if that is
// no such prefix.
const char *raw_string_end(const char *word, const char *at, enum source_language language);

static inline bool is_word_byte(char byte)
{
	return (unsigned)((byte | 0x20) - 'a') < 26 || (unsigned)(byte - '0') < 10 || byte == '_' ||
	       (byte & 0x80);
}
