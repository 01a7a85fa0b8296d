#include "query/analysis/lines/patch.h"

#include "db/base/limits.h"
#include "db/base/map.h"
#include "db/io/byte_order_mark.h"
#include "db/io/input.h"
#include "db/io/path.h"

#include <ctype.h>
#include <inttypes.h>

struct parser {
	struct text text;
	size_t next; // the offset of the next line
	struct patch *patch;
	struct text line;
	uint64_t line_number;
	bool has_text, has_header;
	bool from_git, has_prefixes; // by the last "diff" line
	bool in_file, file_is_deleted;
	struct map paths;
};

static void parser_free(struct parser *parser)
{
	text_free(&parser->text);
	text_free(&parser->line);
	map_free(&parser->paths);
}

static struct error *refuse(const struct parser *parser, const char *cause, const char *hint)
{
	return error_hint(error_new(ERR_INPUT, "line %" PRIu64 ": %s", parser->line_number, cause),
	                  "%s", hint);
}

// False at the end.
static bool next_line(struct parser *parser)
{
	if (parser->next >= parser->text.length)
		return false;
	const char *line = parser->text.data + parser->next;
	const char *end = memchr(line, '\n', parser->text.length - parser->next);
	size_t length = end ? (size_t)(end - line) : parser->text.length - parser->next;
	parser->next += length + 1;
	parser->line_number++;
	text_truncate(&parser->line, 0);
	text_add_bytes(&parser->line, line, length - (length && line[length - 1] == '\r'));
	return true;
}

// git and diff quote a path as a C string.
static void add_unquoted(struct text *out, const char *at)
{
	static const char letters[] = "abfnrtv", meanings[] = "\a\b\f\n\r\t\v";
	for (at++; *at && *at != '"'; at++) {
		if (*at != '\\' || !at[1]) {
			text_add_char(out, *at);
		} else if (strspn(++at, "01234567") >= 3) {
			text_add_char(out, (char)((at[0] - '0') << 6 | (at[1] - '0') << 3 |
			                          (at[2] - '0')));
			at += 2;
		} else {
			const char *letter = strchr(letters, *at);
			text_add_char(out, *(letter ? &meanings[letter - letters] : at));
		}
	}
}

// With --no-prefix, a file that was not renamed is named twice alike.
static bool names_one_path_twice(const char *paths)
{
	size_t half = strlen(paths) / 2;
	return half && paths[half] == ' ' && !strncmp(paths, paths + half + 1, half);
}

// A tab ends a path that has spaces or a date behind it. Without one, blanks at the end are an
// editor's.
static size_t plain_path_length(const char *named)
{
	size_t length = strcspn(named, "\t");
	bool ends_at_tab = named[length];
	while (!ends_at_tab && length && named[length - 1] == ' ')
		length--;
	return length;
}

static struct error *begin_file(struct parser *parser, const char *named)
{
	SCOPED(text_free) struct text given = { 0 };
	if (*named == '"')
		add_unquoted(&given, named);
	else
		text_add_bytes(&given, named, plain_path_length(named));
	const char *path = text_string(&given);
	parser->has_header = parser->in_file = true;
	parser->file_is_deleted = !strcmp(path, "/dev/null");
	if (parser->file_is_deleted)
		return NULL;
	// "b/" by default, and other letters with diff.mnemonicPrefix.
	bool has_prefix = parser->has_prefixes && path[0] && path[1] == '/';
	SCOPED(text_free) struct text normal = { 0 };
	path_add_normalised(&normal, NULL, has_prefix ? path + 2 : path);
	struct patch *patch = parser->patch;
	uint32_t fresh = (uint32_t)patch->files.count;
	if (map_intern(&parser->paths, hash_string(text_string(&normal)), fresh) != fresh)
		return refuse(
		        parser,
		        "this file is changed a second time, which moves the lines of the first change",
		        "Give one diff for all the commits: git diff BASE...HEAD");
	VEC_PUSH(&patch->files,
	         (struct patched_file){ arena_string(&patch->arena, text_string(&normal)),
	                                parser->from_git });
	return NULL;
}

static bool take_number(const char **at, uint32_t *number)
{
	char *end;
	if (!isdigit((unsigned char)**at))
		return false;
	unsigned long long value = strtoull(*at, &end, 10);
	*number = (uint32_t)value;
	*at = end;
	return value <= INT32_MAX;
}

// "FIRST,COUNT" after `before`; the count is left out when it is 1.
static bool take_range(const char **at, const char *before, struct span *range)
{
	if (!starts_with(*at, before))
		return false;
	*at += strlen(before);
	range->count = 1;
	if (!take_number(at, &range->first))
		return false;
	if (**at != ',')
		return true;
	++*at;
	return take_number(at, &range->count);
}

static void add_span(line_spans *spans, uint32_t line, uint32_t count)
{
	if (spans->count && VEC_LAST(spans).first + VEC_LAST(spans).count == line)
		VEC_LAST(spans).count += count;
	else
		VEC_PUSH(spans, (struct span){ line, count });
}

static bool may_be_code(const char *text)
{
	text += strspn(text, " \t\r\f");
	const char *end = strstr(text, "*/");
	// In a comment, stars stand alone. Before a name, they dereference it.
	if (starts_with(text, "/*") || (*text == '*' && strchr(" /\r", text[strspn(text, "*")])))
		return end && end[2 + strspn(end + 2, " \t\r")];
	return *text && !starts_with(text, "//");
}

static void add_change(struct parser *parser, uint32_t line, uint32_t count)
{
	if (parser->file_is_deleted)
		return;
	struct patched_file *file = &VEC_LAST(&parser->patch->files);
	add_span(&file->changes, line, count);
	const char *text = parser->line.data + 1;
	if (!may_be_code(text))
		return;
	add_span(&file->code_changes, line, count);
	text += strspn(text, " \t\r\f()[]{};,");
	if (may_be_code(text) && *text != '#')
		add_span(&file->statement_changes, line, count);
}

static uint32_t end_of_changes(const struct parser *parser)
{
	if (parser->file_is_deleted)
		return 0;
	__auto_type changes = &VEC_LAST(&parser->patch->files).changes;
	return changes->count ? VEC_LAST(changes).first + VEC_LAST(changes).count : 0;
}

// Only the counts tell where a hunk ends: a line in it may well start with "+++ ".
static struct error *read_hunk(struct parser *parser)
{
	static const char *const again = "Write the diff again, and do not edit it.";
	const char *at = parser->line.data;
	struct span old, new;
	if (!parser->in_file || !take_range(&at, "@@ -", &old) || !take_range(&at, " +", &new))
		return refuse(parser, "a hunk has a damaged header, or no file", again);
	uint32_t line = new.first + !new.count; // an empty side names the line before it
	if (line < end_of_changes(parser))
		return refuse(parser, "hunks are out of order", again);
	if (!parser->file_is_deleted)
		VEC_LAST(&parser->patch->files).moves_lines |= old.count != new.count;
	while (old.count || new.count) {
		bool ended = !next_line(parser);
		// Editors and mailers trim the blank that starts an empty line of context.
		int mark = parser->line.length ? parser->line.data[0] : ' ';
		bool in_old = mark == ' ' || mark == '-', in_new = mark == ' ' || mark == '+';
		if (mark == '\\' && !ended) // "No newline at end of file"
			continue;
		if (ended || (!in_old && !in_new) || in_old > old.count || in_new > new.count)
			return refuse(parser,
			              "a hunk does not have the lines that its header counts",
			              again);
		if (mark != ' ')
			add_change(parser, line, in_new);
		old.count -= in_old;
		new.count -= in_new;
		line += in_new;
	}
	return NULL;
}

// Whatever else stands between files, such as a commit message or a mode, changes no line.
static struct error *read_line(struct parser *parser)
{
	const char *line = parser->line.data;
	parser->has_text |= strspn(line, " \t") < parser->line.length;
	if (strstr(line, "\r@@ "))
		return refuse(parser, "its lines end in bare carriage returns",
		              "Write the diff again, and do not edit it.");
	if (starts_with(line, "diff --git ")) {
		parser->has_header = parser->from_git = true;
		parser->in_file = false;
		parser->has_prefixes = !names_one_path_twice(line + strlen("diff --git "));
	} else if (starts_with(line, "+++ ")) {
		return begin_file(parser, line + strlen("+++ "));
	} else if (starts_with(line, "@@@")) {
		return refuse(parser, "this is the combined diff of a merge",
		              "Compare with one parent: git diff BASE...HEAD");
	} else if (starts_with(line, parser->in_file ? "@@" : "@@ ")) {
		return read_hunk(parser);
	} else if (starts_with(line, "Only in ") || starts_with(line, "Binary files ")) {
		parser->has_header = true;
	}
	return NULL;
}

struct error *patch_parse(const void *bytes, size_t size, struct patch *patch)
{
	SCOPED(parser_free) struct parser parser = { .patch = patch };
	text_add_file(&parser.text, bytes, size);
	while (next_line(&parser))
		TRY(read_line(&parser));
	if (parser.has_text && !parser.has_header)
		return error_hint(error_new(ERR_INPUT, "not a unified diff"),
		                  "Write one with `git diff --no-color` or `diff -u`.");
	return NULL;
}

static struct error *read_whole(const char *path, struct patch *patch)
{
	SCOPED(input_close) struct input input = { 0 };
	TRY(input_open(path, &input));
	while (!input.ended && input.available <= LIMIT_DIFF_BYTES)
		TRY(input_fill(&input, LESSER(2 * input.available, (size_t)LIMIT_DIFF_BYTES) + 1));
	if (input.available > LIMIT_DIFF_BYTES)
		return error_hint(error_new(ERR_INPUT,
		                            "the diff is larger than the limit of %d MiB",
		                            LIMIT_DIFF_BYTES >> 20),
		                  "Leave data out of it: git diff BASE...HEAD -- src");
	if (input.cut_short)
		return error_new(ERR_INPUT, "the compressed diff is cut short");
	return patch_parse(input.data, input.available, patch);
}

struct error *patch_read(const char *path, struct patch *patch)
{
	return error_wrap(read_whole(path, patch), "%s",
	                  strcmp(path, "-") ? path : "standard input");
}

void patch_free(struct patch *patch)
{
	VEC_EACH (file, &patch->files) {
		vec_free(&file->changes);
		vec_free(&file->code_changes);
		vec_free(&file->statement_changes);
	}
	vec_free(&patch->files);
	arena_free(&patch->arena);
}
