#include "query/output/text/markup.h"

// U+FFFE and U+FFFF are well-formed UTF-8, but no characters of XML.
static bool is_noncharacter(const char *at)
{
	return starts_with(at, "\xef\xbf\xbe") || starts_with(at, "\xef\xbf\xbf");
}

static const char *reference_for(char byte)
{
	switch (byte) {
	case '&':
		return "&amp;";
	case '<':
		return "&lt;";
	case '>':
		return "&gt;";
	case '"':
		return "&quot;";
	default:
		return "&#39;";
	}
}

void markup_add_text(struct text *out, const char *string)
{
	const char *plain = string, *at = string;
	while (*(at += strcspn(at, "&<>\"'\xef"))) {
		bool ascii = *at != '\xef';
		if (!ascii && !is_noncharacter(at)) {
			at++;
			continue;
		}
		text_add_visible(out, plain, (size_t)(at - plain));
		text_add(out, ascii ? reference_for(*at) : "&#xfffd;");
		plain = at += ascii ? 1 : 3;
	}
	text_add_visible(out, plain, (size_t)(at - plain));
}

void markup_add_attribute(struct text *out, const char *name, const char *value)
{
	text_format(out, " %s=\"", name);
	markup_add_text(out, value);
	text_add_char(out, '"');
}
