#include "query/output/html/source_text.h"

#include "db/base/limits.h"
#include "db/io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const char *source_trouble(enum source_state state)
{
	_Static_assert(LIMIT_REPORT_SOURCE_BYTES == 32 << 20, "a clause below gives the limit");
	static const char *const clauses[SOURCE_STATE_COUNT] = {
		[SOURCE_CHANGED] = "changed after the binary was indexed",
		[SOURCE_MISSING] = "not found; --path-map OLD=NEW says where it is",
		[SOURCE_UNREADABLE] = "it could not be read; check its permissions",
		[SOURCE_NOT_CODE] = "its extension is not that of source code",
		[SOURCE_NOT_TEXT] = "it is not a regular text file",
		[SOURCE_TOO_LARGE] = "it is over 32 MiB, the most that a report holds of one file",
	};
	return clauses[state];
}

static bool is_named_as_source(const char *path)
{
	static const char *const extensions[] = {
		"ada", "adb", "ads", "asm",   "c",   "c++", "cc",  "cp",  "cpp", "cppm",
		"cu",  "cuh", "cxx", "d",     "def", "f",   "f90", "f95", "go",  "h",
		"h++", "hh",  "hpp", "hxx",   "i",   "ii",  "inc", "inl", "ipp", "ixx",
		"l",   "ll",  "m",   "mm",    "nim", "pas", "pyx", "re",  "rl",  "rs",
		"s",   "tcc", "tpp", "swift", "txx", "y",   "yy",  "zig",
	};
	const char *dot = strrchr(path_name(path), '.');
	if (!dot)
		return strstr(path, "/include/c++/") != NULL; // <vector>
	for (size_t i = 0; i < COUNT_OF(extensions); i++)
		if (!strcasecmp(dot + 1, extensions[i]))
			return true;
	return false;
}

static bool read_text(int descriptor, size_t size, struct text *content)
{
	text_reserve(content, size);
	for (ssize_t got; content->length < size;
	     text_truncate(content, content->length + (size_t)got)) {
		got = read(descriptor, content->data + content->length, size - content->length);
		if (got <= 0)
			return false;
	}
	return true;
}

enum source_state source_text_read(const char *path, int64_t indexed_at, struct text *content)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return errno == ENOENT || errno == ENOTDIR ? SOURCE_MISSING : SOURCE_UNREADABLE;
	if (!is_named_as_source(path))
		return SOURCE_NOT_CODE;
	if (!S_ISREG(status.st_mode))
		return SOURCE_NOT_TEXT;
	if (status.st_size > LIMIT_REPORT_SOURCE_BYTES)
		return SOURCE_TOO_LARGE;
	SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (descriptor < 0 || !read_text(descriptor, (size_t)status.st_size, content))
		return SOURCE_UNREADABLE;
	if (strlen(text_string(content)) != content->length)
		return SOURCE_NOT_TEXT;
	return status.st_mtime > indexed_at ? SOURCE_CHANGED : SOURCE_SHOWN;
}
