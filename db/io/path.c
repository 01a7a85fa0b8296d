#include "db/io/path.h"

#include <fnmatch.h>
#include <unistd.h>

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

// `floor` is where the part that ".." may remove begins.
static void add_components(struct text *out, size_t start, size_t *floor, const char *path)
{
	for (size_t length; *path; path += length + (path[length] != 0)) {
		length = strcspn(path, "/");
		if (!length || (length == 1 && path[0] == '.'))
			continue;
		bool is_parent = length == 2 && path[0] == '.' && path[1] == '.';
		if (is_parent && out->length > *floor) {
			const char *slash = memrchr(out->data + *floor, '/', out->length - *floor);
			text_truncate(out, slash ? (size_t)(slash - out->data) : *floor);
			continue;
		}
		if (is_parent && out->length > start && out->data[start] == '/')
			continue;
		if (out->length > start && out->data[out->length - 1] != '/')
			text_add_char(out, '/');
		text_add_bytes(out, path, length);
		if (is_parent)
			*floor = out->length;
	}
}

void path_add_normalised(struct text *out, const char *directory, const char *path)
{
	if (path[0] == '/' || !directory || !*directory)
		directory = NULL;
	size_t start = out->length;
	if ((directory ? directory : path)[0] == '/')
		text_add_char(out, '/');
	size_t floor = out->length;
	if (directory)
		add_components(out, start, &floor, directory);
	add_components(out, start, &floor, path);
	if (out->length == start)
		text_add_char(out, '.');
}

size_t path_archive_length(const char *path)
{
	const char *mark = strstr(path, "!/");
	if (!mark || !access(path, F_OK))
		return 0;
	for (; mark; mark = strstr(mark + 1, "!/")) {
		SCOPED(free_string) char *archive = xformat("%.*s", (int)(mark - path), path);
		if (!access(archive, F_OK))
			return (size_t)(mark - path);
	}
	return 0;
}

char *path_absolute(const char *path)
{
	char *real = realpath(path, NULL);
	if (real)
		return real;
	size_t length = path_archive_length(path);
	SCOPED(free_string)
	char *start = length ? xformat("%.*s", (int)length, path) : xstrdup(".");
	SCOPED(free_string) char *real_start = realpath(start, NULL);
	struct text normalised = { 0 };
	if (length && real_start) {
		text_format(&normalised, "%s!", real_start);
		path_add_normalised(&normalised, NULL, path + length + 1);
	} else {
		path_add_normalised(&normalised, real_start, path);
	}
	return normalised.data;
}

const char *path_below(const char *path, const char *directory)
{
	size_t length = strlen(directory);
	if (!length || strncmp(path, directory, length) != 0)
		return NULL;
	if (directory[length - 1] == '/')
		return path + length;
	return path[length] == '/' ? path + length + 1 : NULL;
}

void path_climb_to_hold(char *directory, const char *path)
{
	while (*path == '/' && *directory == '/' && !path_below(path, directory) &&
	       strcmp(path, directory) != 0)
		*strrchr(directory, '/') = 0;
}

bool path_is_system(const char *path)
{
	static const char *const directories[] = {
		"/bin",      "/sbin",    "/lib",       "/lib32",     "/lib64",       "/usr/bin",
		"/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec",
	};
	for (size_t i = 0; i < COUNT_OF(directories); i++)
		if (path_below(path, directories[i]))
			return true;
	return false;
}

bool glob_matches(const char *pattern, const char *text)
{
	// "operator[]" and "f(char*)" are names before they are patterns.
	return !strcmp(pattern, text) || !fnmatch(pattern, text, 0);
}

bool glob_matches_path(const char *pattern, const char *path)
{
	while (!glob_matches(pattern, path)) {
		path = strchr(path, '/');
		if (!path)
			return false;
		path++;
	}
	return true;
}

bool glob_names_directory(const char *glob, const char *name, bool drops)
{
	bool follows_name = false;
	for (const char *slash; (slash = strchr(glob, '/')); glob = slash + 1) {
		SCOPED(free_string) char *part = xformat("%.*s", (int)(slash - glob), glob);
		bool drops_all = drops && !slash[1 + strspn(slash + 1, "*")];
		bool is_bare = *part && !part[strspn(part, "*")];
		if (is_bare ? follows_name && slash[1] && slash[1] != '*'
		            : !strcmp(part, name) || (!drops_all && !fnmatch(part, name, 0)))
			return true;
		follows_name |= part[strspn(part, "*.")] != 0;
	}
	return false;
}

const char *path_tail(const char *path, int count)
{
	const char *start = path + strlen(path);
	while (start > path && count) {
		start--;
		count -= *start == '/';
	}
	return start;
}

size_t path_count_parents(const char *path)
{
	size_t count = 0;
	for (; starts_with(path, "../"); path += strlen("../"))
		count++;
	return count;
}

bool path_may_shorten(const char *path, const char *fuller)
{
	const char *tail = path + strlen("../") * path_count_parents(path);
	const char *other = fuller + strlen("../") * path_count_parents(fuller);
	if (!strcmp(tail, other))
		return strlen(fuller) < strlen(path);
	return ends_with(other, tail) && other[strlen(other) - strlen(tail) - 1] == '/';
}

const char *path_past_label(const char *path)
{
	const char *slash = strchr(path, '/');
	return *path == '[' && slash && slash[-1] == ']' ? slash + 1 : NULL;
}
