#include "db/io/source_places.h"

#include "db/base/limits.h"
#include "db/io/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const char *path_mappings_apply(const path_mappings *mappings, const char *path,
                                struct text *scratch)
{
	// The longest OLD that fits wins, so that the order of the flags does not matter.
	const struct path_mapping *best = NULL;
	VEC_EACH (mapping, mappings)
		if (path && (path_below(path, mapping->from) || !strcmp(path, mapping->from)) &&
		    (!best || strlen(mapping->from) >= strlen(best->from)))
			best = mapping;
	if (!best)
		return path;
	const char *below = path_below(path, best->from);
	text_truncate(scratch, 0);
	path_add_normalised(scratch, best->to, below ? below : "");
	return scratch->data;
}

static struct source_places chosen;

void source_places_choose(const struct source_places *places)
{
	chosen = *places;
}

bool source_places_given(void)
{
	return chosen.directories.count || chosen.mappings.count;
}

const char *source_places_top(void)
{
	return chosen.directories.count ? chosen.directories.items[0] : ".";
}

// The directory stands for the build root or one above it, or for one below that has its name.
static void list_in_directory(const char *directory, const char *path, const char *relative,
                              struct text *paths)
{
	SCOPED(free_string) char *absolute = path_absolute(directory);
	const char *name = path_name(absolute);
	for (const char *tail = path, *component = NULL; tail;) {
		tail += *tail == '/';
		bool is_named = component && path_below(component, name) == tail;
		if (strlen(tail) + 1 >= strlen(relative) || is_named) {
			path_add_normalised(paths, absolute, tail);
			text_add_char(paths, 0);
		}
		component = tail;
		tail = strchr(tail, '/');
	}
}

void source_places_list(const char *path, const char *relative, struct text *paths)
{
	SCOPED(text_free) struct text scratch = { 0 };
	const char *mapped = path_mappings_apply(&chosen.mappings, path, &scratch);
	if (mapped != path)
		text_add_bytes(paths, mapped, strlen(mapped) + 1);
	VEC_EACH (directory, &chosen.directories)
		list_in_directory(*directory, path, relative, paths);
	text_add_bytes(paths, path, strlen(path) + 1);
}

bool is_named_as_source(const char *path)
{
	static const char *const extensions[] = {
		"ada",  "adb",   "ads", "asm", "c",    "c++", "cc",  "ccm",   "cp",  "cpp",
		"cppm", "cu",    "cuh", "cxx", "cxxm", "d",   "def", "f",     "f90", "f95",
		"go",   "gperf", "h",   "h++", "hh",   "hpp", "hxx", "i",     "icc", "ii",
		"impl", "inc",   "inl", "ipp", "ixx",  "l",   "ll",  "lpp",   "m",   "mm",
		"nim",  "pas",   "pyx", "re",  "rl",   "rs",  "s",   "swift", "tbl", "tcc",
		"tpp",  "txx",   "y",   "ypp", "yy",   "zig",
	};
	const char *dot = strrchr(path_name(path), '.');
	if (!dot)
		return strstr(path, "/include/") != NULL; // <vector>, <osg/Node>
	for (size_t i = 0; i < COUNT_OF(extensions); i++)
		if (!strcasecmp(dot + 1, extensions[i]))
			return true;
	return false;
}

static bool read_text(int descriptor, size_t size, struct text *content)
{
	text_reserve(content, size);
	text_truncate(content, 0);
	for (ssize_t got; content->length < size;
	     text_truncate(content, content->length + (size_t)got)) {
		got = read(descriptor, content->data + content->length, size - content->length);
		if (got <= 0)
			return false;
	}
	return true;
}

enum source_read source_file_read(const char *path, struct text *content, uint64_t *modified_ns)
{
	struct stat status;
	if (stat(path, &status) != 0)
		return errno == ENOENT || errno == ENOTDIR ? READ_MISSING : READ_REFUSED;
	if (!is_named_as_source(path))
		return READ_NOT_CODE;
	if (!S_ISREG(status.st_mode))
		return READ_NOT_REGULAR;
	if (status.st_size > LIMIT_SOURCE_BYTES)
		return READ_TOO_LARGE;
	*modified_ns =
	        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
	SCOPED(close_descriptor) int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (descriptor < 0 || !read_text(descriptor, (size_t)status.st_size, content))
		return READ_REFUSED;
	return READ_DONE;
}
