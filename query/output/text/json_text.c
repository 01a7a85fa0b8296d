#include "query/output/text/json_text.h"

static void add_escape(struct text *out, unsigned char byte)
{
	if (byte == '"' || byte == '\\')
		text_format(out, "\\%c", byte);
	else if (byte == '\n')
		text_add(out, "\\n");
	else if (byte == '\t')
		text_add(out, "\\t");
	else
		text_format(out, "\\u%04x", byte);
}

static inline void add_string(struct text *out, const char *string, bool embedded)
{
	if (!string) {
		text_add(out, "null");
		return;
	}
	text_add_char(out, '"');
	const char *end = string + strlen(string), *unwritten = string;
	size_t plain = embedded ? 0 : plain_prefix_length(string, (size_t)(end - string));
	for (const char *at = string + plain; at < end;) {
		unsigned char byte = (unsigned char)*at;
		bool is_markup = embedded && (byte == '<' || byte == '>' || byte == '&');
		if (byte >= 0x20 && byte < 0x7f && byte != '"' && byte != '\\' && !is_markup) {
			at++;
			continue;
		}
		text_add_bytes(out, unwritten, (size_t)(at - unwritten));
		size_t width = utf8_length(at, (size_t)(end - at));
		// XML has no U+FFFE or U+FFFF, and this JSON also stands in SVG.
		if (!width || starts_with(at, "\xef\xbf\xbe") || starts_with(at, "\xef\xbf\xbf"))
			text_add(out, "\\ufffd");
		else if (width == 1)
			add_escape(out, byte);
		else if (byte == 0xc2 && (unsigned char)at[1] < 0xa0) // C1 controls
			add_escape(out, (unsigned char)at[1]);
		else
			text_add_bytes(out, at, width);
		unwritten = at += GREATER(width, 1);
	}
	text_add_bytes(out, unwritten, (size_t)(end - unwritten));
	text_add_char(out, '"');
}

void json_add_string(struct text *out, const char *string)
{
	add_string(out, string, false);
}

void json_add_embedded_string(struct text *out, const char *string)
{
	add_string(out, string, true);
}

void json_add_comma(struct text *out)
{
	if (out->length && !strchr("{[:", out->data[out->length - 1]))
		text_add_char(out, ',');
}

void json_add_key(struct text *out, const char *key)
{
	json_add_comma(out);
	text_add_char(out, '"');
	text_add(out, key);
	text_add(out, "\":");
}

void json_add_strings(struct text *out, const char *const *strings, size_t count)
{
	text_add_char(out, '[');
	for (size_t i = 0; i < count; i++) {
		json_add_comma(out);
		json_add_string(out, strings[i]);
	}
	text_add_char(out, ']');
}

void json_begin_object(struct text *out)
{
	json_add_comma(out);
	text_add_char(out, '{');
}

void json_add_text(struct text *out, const char *key, const char *string)
{
	json_add_key(out, key);
	json_add_string(out, string);
}

void json_add_count_if(struct text *out, const char *key, bool known, uint64_t count)
{
	json_add_key(out, key);
	if (known)
		text_add_decimal(out, count);
	else
		text_add(out, "null");
}

void json_add_bool(struct text *out, const char *key, bool truth)
{
	json_add_key(out, key);
	text_add(out, truth ? "true" : "false");
}
