#include "db/base/note.h"

#include "db/base/memory.h"
#include "db/base/text.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static bool progress_shown; // guarded by the lock of stderr

bool stream_has_colour(FILE *stream)
{
	const char *refused = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");
	return !(refused && *refused) && !(terminal && !strcmp(terminal, "dumb")) &&
	       isatty(fileno(stream));
}

static void emit(const struct text *lines, bool is_progress)
{
	flockfile(stderr);
	if (progress_shown)
		fputs("\r\033[K", stderr);
	fputs(text_string(lines), stderr);
	progress_shown = is_progress;
	funlockfile(stderr);
}

static void add_line(struct text *lines, const char *label, const char *colour, const char *line)
{
	if (label && stream_has_colour(stderr))
		text_format(lines, "\033[%sm%s:\033[0m ", colour, label);
	else if (label)
		text_format(lines, "%s: ", label);
	text_add_visible(lines, line, strlen(line));
	text_add_char(lines, '\n');
}

PRINTF(3, 0)
static void say(const char *label, const char *colour, const char *format, va_list arguments)
{
	SCOPED(free_string) char *line = xvformat(format, arguments);
	SCOPED(text_free) struct text lines = { 0 };
	add_line(&lines, label, colour, line);
	emit(&lines, false);
}

#define SAY(label, colour, format)                                                                 \
	va_list arguments;                                                                         \
	va_start(arguments, format);                                                               \
	say(label, colour, format, arguments);                                                     \
	va_end(arguments)

void note(const char *format, ...)
{
	SAY("note", "36", format);
}

void warning(const char *format, ...)
{
	SAY("warning", "1;33", format);
}

void remark(const char *format, ...)
{
	SAY(NULL, NULL, format);
}

void note_failure(const char *text, const char *hint)
{
	SCOPED(text_free) struct text lines = { 0 };
	add_line(&lines, "sledmap", "1;31", text);
	while (hint && *hint) {
		size_t length = strcspn(hint, "\n");
		text_add(&lines, "  ");
		text_add_visible(&lines, hint, length);
		text_add_char(&lines, '\n');
		hint += length + (hint[length] != 0);
	}
	emit(&lines, false);
}

void note_progress(const char *line)
{
	if (!isatty(STDERR_FILENO))
		return;
	SCOPED(text_free) struct text shown = { 0 };
	if (line)
		text_add_visible(&shown, line, strlen(line));
	emit(&shown, line != NULL);
}
