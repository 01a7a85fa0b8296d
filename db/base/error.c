#include "db/base/error.h"

#include "db/base/memory.h"
#include "db/base/note.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>

#define FORMAT_ARGUMENTS(result, format)                                                           \
	va_list arguments;                                                                         \
	va_start(arguments, format);                                                               \
	char *result = xvformat(format, arguments);                                                \
	va_end(arguments)

static struct error *error_own(enum error_kind kind, char *text)
{
	struct error *err = xcalloc(1, sizeof *err);
	err->kind = kind;
	err->text = text;
	return err;
}

// Frees both parts.
static char *join(char *first, const char *separator, char *second)
{
	char *joined = xformat("%s%s%s", first, separator, second);
	free(first);
	free(second);
	return joined;
}

struct error *error_new(enum error_kind kind, const char *format, ...)
{
	FORMAT_ARGUMENTS(text, format);
	return error_own(kind, text);
}

struct error *error_errno(enum error_kind kind, const char *format, ...)
{
	const char *cause = strerror(errno);
	FORMAT_ARGUMENTS(text, format);
	return error_own(kind, join(text, ": ", xstrdup(cause)));
}

struct error *error_wrap(struct error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	FORMAT_ARGUMENTS(prefix, format);
	err->text = join(prefix, ": ", err->text);
	return err;
}

struct error *error_hint(struct error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	FORMAT_ARGUMENTS(line, format);
	err->hint = err->hint ? join(err->hint, "\n", line) : line;
	return err;
}

void error_free(struct error *err)
{
	if (!err)
		return;
	free(err->text);
	free(err->hint);
	free(err);
}

int error_report(struct error *err)
{
	if (!err)
		return 0;
	int status = err->kind == ERR_DAMAGE ? ERR_SYSTEM : (int)err->kind;
	note_failure(err->text, err->hint);
	error_free(err);
	return status;
}

void error_exit(struct error *err)
{
	// exit() may run only once: a second failing thread waits here for the end.
	static pthread_mutex_t exiting = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	pthread_mutex_lock(&exiting);
	exit(error_report(err));
}
