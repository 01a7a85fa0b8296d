#include "query/analysis/selection/ignore_file.h"

#include "db/base/limits.h"
#include "db/io/byte_order_mark.h"
#include "db/io/input.h"

enum glob_kind { GLOB_NAME, GLOB_FILE };

// The length of the blank at `at`, or 0. Pasted text brings no-break and zero-width spaces, and
// joined files a byte order mark.
static size_t blank_length(const char *at)
{
	static const char *const blanks[] = {
		" ", "\t", "\f", "\x1a", "\xc2\xa0", "\xe2\x80\x8b", UTF8_BYTE_ORDER_MARK,
	};
	for (size_t i = 0; i < COUNT_OF(blanks); i++)
		if (starts_with(at, blanks[i]))
			return strlen(blanks[i]);
	return 0;
}

// Drops the blanks around `line`, and its comment. The '#' of "{lambda()#1}" starts none.
static char *trim(char *line)
{
	while (blank_length(line))
		line += blank_length(line);
	char *end = line;
	for (char *at = line; *at && !(*at == '#' && (at == line || at > end));) {
		size_t blank = blank_length(at);
		at += blank ? blank : 1;
		if (!blank)
			end = at;
	}
	*end = 0;
	return line;
}

// What follows "label:", or NULL. "file::open" is a name in the namespace `file`.
static char *after_label(char *line, const char *label)
{
	size_t length = strlen(label);
	if (strncasecmp(line, label, length) != 0 || line[length] != ':' || line[length + 1] == ':')
		return NULL;
	return trim(line + length + 1);
}

// A glob is for names or for paths, never both: `test_*` must not also drop a whole build that
// sits in a directory test_tree.
static enum glob_kind take_kind(char **line)
{
	static const struct {
		const char *label;
		enum glob_kind kind;
	} labels[] = {
		{ "name", GLOB_NAME }, { "fun", GLOB_NAME },  { "file", GLOB_FILE },
		{ "src", GLOB_FILE },  { "path", GLOB_FILE },
	};
	for (size_t i = 0; i < COUNT_OF(labels); i++) {
		char *glob = after_label(*line, labels[i].label);
		if (glob) {
			*line = glob;
			return labels[i].kind;
		}
	}
	bool is_code = strstr(*line, "::") || strchr(*line, '(') || starts_with(*line, "operator/");
	return !is_code && strpbrk(*line, "/.") ? GLOB_FILE : GLOB_NAME;
}

static void add_file_glob(struct filter *filter, const char *glob)
{
	while (starts_with(glob, "./"))
		glob += 2;
	if (starts_with(glob, "**/"))
		glob += 3;
	bool is_directory = ends_with(glob, "/");
	if (!is_directory)
		VEC_PUSH(&filter->ignored_files, arena_string(&filter->arena, glob));
	if (!ends_with(glob, "*"))
		VEC_PUSH(&filter->ignored_files,
		         arena_format(&filter->arena, "%s%s*", glob, is_directory ? "" : "/"));
}

static struct error *add_line(struct filter *filter, char *line)
{
	line = trim(line);
	if (!*line)
		return NULL;
	if (*line == '!')
		return error_hint(error_new(ERR_INPUT, "`!` does not undo a glob here"),
		                  "narrow the glob that matches too much, and remove this line");
	enum glob_kind kind = take_kind(&line);
	if (!*line)
		return error_hint(error_new(ERR_INPUT, "no glob follows the label"),
		                  "write name:GLOB or file:GLOB");
	if (kind == GLOB_FILE)
		add_file_glob(filter, line);
	else
		VEC_PUSH(&filter->ignored_names, arena_string(&filter->arena, line));
	return NULL;
}

struct error *ignore_file_parse(struct filter *filter, const void *bytes, size_t size)
{
	SCOPED(text_free) struct text content = { 0 };
	text_reserve(&content, size);
	text_add_file(&content, bytes, size);
	if (strlen(content.data) != content.length)
		return error_hint(error_new(ERR_INPUT, "it is not a text file"),
		                  "an ignore file has one glob a line, in UTF-8");

	char *line = content.data;
	for (size_t number = 1; *line; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (starts_with(end, "\r\n") ? 2 : *end != 0);
		*end = 0;
		TRY(error_wrap(add_line(filter, line), "line %zu", number));
		line = next;
	}
	return NULL;
}

static struct error *read_file(struct filter *filter, const char *path)
{
	SCOPED(input_close) struct input input = { 0 };
	TRY(input_open(path, &input));
	TRY(input_fill(&input, LIMIT_IGNORE_FILE_BYTES + 1));
	if (input.available > LIMIT_IGNORE_FILE_BYTES)
		return error_hint(error_new(ERR_INPUT,
		                            "it is over %d MiB, too large for an ignore file",
		                            LIMIT_IGNORE_FILE_BYTES >> 20),
		                  "let globs stand for many names");
	return ignore_file_parse(filter, input.data, input.available);
}

struct error *filter_read_ignore_file(struct filter *filter, const char *path)
{
	return error_wrap(read_file(filter, path), "%s", path);
}
