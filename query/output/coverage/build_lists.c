#include "query/output/coverage/build_lists.h"

#include <ctype.h>

// Entries are regular expressions up to clang 17 and globs from 18; a backslash quotes in both.
// What would end the entry or start a category has no quoting, and is matched by a wildcard.
static void add_pattern(struct text *out, const char *symbol)
{
	for (const char *at = symbol; *at; at++) {
		unsigned char byte = (unsigned char)*at;
		if (isalnum(byte) || byte == '_') {
			text_add_char(out, *at);
		} else if (!isgraph(byte) || strchr("=*<>", byte)) {
			text_add_char(out, '*');
		} else {
			text_add_char(out, '\\');
			text_add_char(out, *at);
		}
	}
}

void attribute_list_write(struct output *output, const vec_string *symbols)
{
	SCOPED(text_free) struct text out = { 0 };
	text_add(&out,
	         "# Written by sledmap, for -fxray-instrument -fxray-attr-list=FILE.\n[always]\n");
	VEC_EACH (symbol, symbols) {
		text_add(&out, "fun:");
		add_pattern(&out, *symbol);
		text_add_char(&out, '\n');
	}
	text_add(&out, "\n# `always` wins over `never`.\n[never]\nfun:*\n");
	output_drain(output, &out);
}

size_t symbol_order_write(struct output *output, const vec_string *symbols)
{
	SCOPED(text_free) struct text out = { 0 };
	size_t left_out = 0;
	VEC_EACH (symbol, symbols) {
		size_t start = out.length, length = strlen(*symbol);
		text_add_visible(&out, *symbol, length);
		if (out.length - start == length && **symbol != '#') {
			text_add_char(&out, '\n');
		} else {
			text_truncate(&out, start);
			left_out++;
		}
	}
	output_drain(output, &out);
	return left_out;
}
