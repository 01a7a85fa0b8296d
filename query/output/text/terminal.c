#include "query/output/text/terminal.h"

#include "db/names/symbol_name.h"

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
	size_t width = plain_prefix_length(bytes, length);
	for (size_t at = width, columns; at < length; width += columns)
		at += utf8_next(bytes + at, length - at, &columns);
	return width;
}

static bool fits(const struct text *text, size_t width)
{
	return display_width(text_string(text), text->length) <= width;
}

static void add_start(struct text *out, const char *bytes, size_t length, size_t width)
{
	size_t kept = 0;
	for (size_t used = 1, columns; kept < length;) {
		size_t size = utf8_next(bytes + kept, length - kept, &columns);
		if ((used += columns) > width)
			break;
		kept += size;
	}
	text_add_bytes(out, bytes, kept);
	text_add(out, "…");
}

// Starts at a `separator` if the part that fits has one.
static void add_end(struct text *out, const char *bytes, size_t length, size_t width,
                    const char *separator)
{
	const char *start = bytes, *end = bytes + length;
	for (size_t used = 1 + display_width(bytes, length), columns; start < end && used > width;
	     used -= columns)
		start += utf8_next(start, (size_t)(end - start), &columns);
	const char *boundary = memmem(start, (size_t)(end - start), separator, strlen(separator));
	if (boundary)
		start = boundary + (*separator == '/' ? 0 : strlen(separator));
	text_add(out, "…");
	text_add_bytes(out, start, (size_t)(end - start));
}

// Appends `name` with "…" for all that is inside `most` brackets.
static void add_shallow(struct text *out, const char *name, size_t most)
{
	size_t depth = 0;
	for (const char *at = name; *at; at++) {
		bool in_operator = (at - name >= 8 && starts_with(at - 8, "operator")) ||
		                   (at > name && at[-1] == '-');
		if ((*at == '>' || *at == ')') && depth && !(in_operator && *at == '>'))
			depth--;
		if (depth < most)
			text_add_char(out, *at);
		if ((*at == '(' || (*at == '<' && !in_operator)) && ++depth == most && at[1] != ')')
			text_add(out, "…");
	}
}

// The end of the template argument at `at`, if it is one that the standard library has by default.
static const char *skip_default_argument(const char *at)
{
	static const char *const defaults[] = { "allocator<", "char_traits<", "default_delete<",
		                                "equal_to<",  "hash<",        "less<" };
	if (!starts_with(at, ", std::"))
		return NULL;
	at += strlen(starts_with(at, ", std::__1::") ? ", std::__1::" : ", std::");
	bool is_default = false;
	for (size_t i = 0; i < COUNT_OF(defaults); i++)
		is_default |= starts_with(at, defaults[i]);
	for (size_t depth = 0; is_default && *at; at++) {
		depth += *at == '<';
		if (*at == '>' && !--depth)
			return at + 1 + starts_with(at, "> >");
	}
	return NULL;
}

// Appends `name` with the standard library's types as the source spells them.
static void add_as_written(struct text *out, const char *name)
{
	static const char *const spellings[][2] = {
		{ "std::__cxx11::", "std::" },
		{ "std::__1::", "std::" },
		{ "std::basic_string<char>", "std::string" },
		{ "std::basic_string_view<char>", "std::string_view" },
	};
	for (const char *at = name; *at; at++) {
		const char *end = at;
		for (const char *next; (next = skip_default_argument(end));)
			end = next;
		at = *end == '>' ? end : at;
		text_add_char(out, *at);
		for (size_t i = 0; i < COUNT_OF(spellings); i++) {
			size_t length = strlen(spellings[i][0]);
			if (out->length < length ||
			    strcmp(out->data + out->length - length, spellings[i][0]) != 0)
				continue;
			text_truncate(out, out->length - length);
			text_add(out, spellings[i][1]);
		}
	}
}

static void add_fitted_name(struct text *out, const char *name, size_t width)
{
	SCOPED(text_free) struct text written = { 0 };
	SCOPED(text_free) struct text shorter = { 0 };
	add_as_written(&written, name);
	static const size_t depths[] = { SIZE_MAX, 3, 2, 1 };
	for (size_t i = 0; i < COUNT_OF(depths); i++) {
		add_shallow(&shorter, text_string(&written), depths[i]);
		if (fits(&shorter, width))
			break;
		text_truncate(&shorter, 0);
	}
	if (!shorter.length)
		name_add_brief(&shorter, name);
	if (fits(&shorter, width))
		text_add_bytes(out, shorter.data, shorter.length);
	else if (strstr(shorter.data, "::"))
		add_end(out, shorter.data, shorter.length, width, "::");
	else
		add_start(out, shorter.data, shorter.length, width);
}

void text_add_fitted(struct text *out, const char *bytes, size_t length, size_t width, enum fit fit)
{
	SCOPED(free_string) char *text = xformat("%.*s", (int)length, bytes);
	if (fit == FIT_PATH)
		add_end(out, bytes, length, width, "/");
	else if (fit == FIT_NAME && (strstr(text, "::") || strchr(text, '<')))
		add_fitted_name(out, text, width);
	else
		add_start(out, bytes, length, width);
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
