#include "indexer/binary/source/lexer/literals.h"

#include <string.h>

enum { LONGEST_RAW_DELIMITER = 16 };

static const char *line_comment_end(const char *at, enum source_language language)
{
	for (;; at++) {
		at = strchrnul(at, '\n');
		bool continued = at[-1] == '\\' || (at[-1] == '\r' && at[-2] == '\\');
		if (!*at || language != LANGUAGE_C || !continued)
			return at;
	}
}

const char *comment_end(const char *at, enum source_language language)
{
	if (at[1] == '/')
		return line_comment_end(at + 2, language);
	const char *inside = at + 2;
	for (unsigned depth = 1; depth;) {
		at = strchrnul(inside, '/');
		if (!*at)
			return at;
		if (at > inside && at[-1] == '*') {
			depth--;
		} else if (at[1] == '*' && language == LANGUAGE_RUST) {
			depth++;
			at++;
		}
		inside = at + 1;
	}
	return inside;
}

const char *number_end(const char *at)
{
	// C++ sets digits apart with quotes. In Rust's `1..n` and `1.max(n)` the dot is a sign.
	while (is_word_byte(*at) || (*at == '\'' && is_word_byte(at[1])) ||
	       (*at == '.' && (unsigned)(at[1] - '0') < 10))
		at++;
	return at;
}

static const char *lifetime_end(const char *at)
{
	const char *end = at + 1;
	while (is_word_byte(*end))
		end++;
	return end > at + 1 && *end != '\'' ? end : NULL;
}

const char *quoted_end(const char *at, enum source_language language)
{
	char quote = *at;
	const char *lifetime = language == LANGUAGE_RUST && quote == '\'' ? lifetime_end(at) : NULL;
	if (lifetime)
		return lifetime;
	// Stopping at the line's end confines the apostrophe of an #error to that line.
	bool spans_lines = quote == '`' || (language == LANGUAGE_RUST && quote == '"');
	for (at++; *at && (spans_lines || *at != '\n'); at++) {
		if (*at == quote)
			return at + 1;
		if (*at == '\\' && at[1] && quote != '`')
			at += at[1] == '\r' && at[2] == '\n' ? 2 : 1;
	}
	return at;
}

// R"delimiter(...)delimiter"
static const char *cxx_raw_string_end(const char *quote)
{
	size_t length = strcspn(quote + 1, "(\n");
	if (length > LONGEST_RAW_DELIMITER || quote[1 + length] != '(')
		return NULL;
	const char *at = quote + 1 + length;
	while (*(at = strchrnul(at + 1, ')')))
		if (!strncmp(at + 1, quote + 1, length) && at[1 + length] == '"')
			return at + length + 2;
	return at;
}

// r##"..."##
static const char *rust_raw_string_end(const char *at)
{
	size_t hashes = strspn(at, "#");
	at += hashes;
	if (*at != '"')
		return NULL;
	while (*(at = strchrnul(at + 1, '"')))
		if (strspn(at + 1, "#") >= hashes)
			return at + 1 + hashes;
	return at;
}

const char *raw_string_end(const char *word, const char *at, enum source_language language)
{
	size_t length = (size_t)(at - word);
	if (language == LANGUAGE_C && *at == '"' && at[-1] == 'R' &&
	    strspn(word, "uU8L") == length - 1)
		return cxx_raw_string_end(at);
	if (language == LANGUAGE_RUST && at[-1] == 'r' && strspn(word, "bc") == length - 1)
		return rust_raw_string_end(at);
	return NULL;
}
