#include "query/output/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

size_t terminal_width(FILE *stream)
{
	if (!isatty(fileno(stream)))
		return 0;
	uint64_t chosen;
	const char *columns = getenv("COLUMNS");
	if (columns && parse_decimal(columns, &chosen) && chosen)
		return chosen;
	struct winsize size;
	return !ioctl(fileno(stream), TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
}

size_t display_width(const char *bytes, size_t length)
{
	size_t width = 0;
	for (size_t i = 0; i < length; i++) {
		unsigned char byte = (unsigned char)bytes[i];
		// By its first byte: U+3000 to U+DFFF (East Asian scripts) and emoji are two wide.
		width += (size_t)((byte & 0xc0) != 0x80) +
		         ((byte >= 0xe3 && byte <= 0xed) || byte >= 0xf0);
	}
	return width;
}

void text_add_spaces(struct text *out, size_t count)
{
	text_reserve(out, count);
	memset(out->data + out->length, ' ', count);
	text_truncate(out, out->length + count);
}

void text_add_wrapped(struct text *out, const char *paragraph, size_t indent, size_t width)
{
	size_t column = indent;
	for (const char *word = paragraph; *(word += strspn(word, " \n"));) {
		size_t length = strcspn(word, " \n"), word_width = display_width(word, length);
		if (column > indent && width && column + 1 + word_width > width) {
			text_add_char(out, '\n');
			text_add_spaces(out, column = indent);
		} else if (column > indent) {
			text_add_char(out, ' ');
			column++;
		}
		text_add_visible(out, word, length);
		column += word_width;
		word += length;
	}
	text_add_char(out, '\n');
}

const char *word_colour(const char *word)
{
	static const char *const colours[][2] = {
		{ "ran", "32" },      { "maybe-ran", "33" }, { "unobserved", "2" },
		{ "not-seen", "35" }, { "never-ran", "31" }, { "unexpected", "31" },
	};
	for (size_t i = 0; i < COUNT_OF(colours); i++)
		if (!strcmp(word, colours[i][0]))
			return colours[i][1];
	return NULL;
}

void text_add_coloured(struct text *out, const char *colour, const char *bytes, size_t length)
{
	if (colour)
		text_format(out, "\033[%sm", colour);
	text_add_bytes(out, bytes, length);
	if (colour)
		text_add(out, "\033[0m");
}
