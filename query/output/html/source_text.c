#include "query/output/html/source_text.h"

#include "db/base/limits.h"
#include "db/io/path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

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
	return strlen(content->data) == size;
}

enum source_state source_text_read(const char *path, int64_t indexed_at, struct text *content)
{
	struct stat status;
	if (!is_named_as_source(path) || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
	    status.st_size > LIMIT_REPORT_SOURCE_BYTES)
		return SOURCE_MISSING;
	SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (descriptor < 0 || !read_text(descriptor, (size_t)status.st_size, content))
		return SOURCE_MISSING;
	return status.st_mtime > indexed_at ? SOURCE_CHANGED : SOURCE_SHOWN;
}
