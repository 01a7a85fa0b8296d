#include "indexer/files/walk.h"

#include "db/io/path.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

struct walker {
	struct walk *walk;
	const struct walk_options *options;
	vec_string roots;               // the named directories
	VEC(struct walked) directories; // still to be listed
};

static const char *join(struct arena *arena, const char *directory, const char *name)
{
	bool bare = !*directory || ends_with(directory, "/");
	return arena_format(arena, "%s%s%s", directory, bare ? "" : "/", name);
}

static const char *resolve(struct arena *arena, const char *path)
{
	SCOPED(free_string) char *real_path = path_absolute(path);
	return arena_string(arena, real_path);
}

static bool is_covered(const struct walker *walker, const char *directory)
{
	VEC_EACH (root, &walker->roots)
		if (!strcmp(directory, *root) || path_below(directory, *root))
			return true;
	return false;
}

static void add_file(struct walker *walker, struct walked file, enum walked_kind kind)
{
	file.kind = kind;
	// Closing a descriptor of the store's lock file would drop this process's locks on it.
	const char *avoided = walker->options->avoided;
	bool is_ours = avoided && path_below(file.path, avoided) &&
	               (ends_with(file.path, ".mdb") || ends_with(file.path, "/.gitignore"));
	if (!is_ours)
		VEC_PUSH(&walker->walk->files, file);
}

static void add_link(struct walker *walker, struct walked link)
{
	struct stat target;
	if (stat(link.path, &target) || !(S_ISREG(target.st_mode) || S_ISDIR(target.st_mode))) {
		add_file(walker, link, WALKED_SPECIAL);
		return;
	}
	link.path = resolve(&walker->walk->arena, link.path);
	link.linked = true;
	link.leads_out = !is_covered(walker, link.path);
	if (S_ISREG(target.st_mode))
		add_file(walker, link, WALKED_FILE);
	else if (link.leads_out)
		add_file(walker, link, WALKED_DIRECTORY_LINK);
}

static bool is_pruned(const struct walk_options *options, const struct walked *parent,
                      const char *name)
{
	// CMake and Meson leave there the programs with which they tried the compiler.
	if (!strcmp(name, "CMakeFiles") || !strcmp(name, "meson-private"))
		return true;
	return options->pruned && !strcmp(name, options->pruned) &&
	       (parent->named || !options->prunes_only_top);
}

static void add_entry(struct walker *walker, const struct walked *parent,
                      const struct dirent *entry)
{
	struct arena *arena = &walker->walk->arena;
	const char *name = entry->d_name;
	struct walked child = { .path = join(arena, parent->path, name),
		                .shown = join(arena, parent->shown, name) };
	child.relative = parent->named ? path_name(child.shown)
	                               : child.shown + (parent->relative - parent->shown);

	struct stat status;
	unsigned type = entry->d_type;
	if (type == DT_UNKNOWN && !lstat(child.path, &status))
		type = IFTODT(status.st_mode);
	if (type == DT_LNK)
		add_link(walker, child);
	else if (type != DT_DIR)
		add_file(walker, child, type == DT_REG ? WALKED_FILE : WALKED_SPECIAL);
	else if (!is_pruned(walker->options, parent, name))
		VEC_PUSH(&walker->directories, child);
}

static bool is_image(const char *directory)
{
	SCOPED(free_string) char *marker = xformat("%s/oci-layout", directory);
	struct stat status;
	return !lstat(marker, &status) && S_ISREG(status.st_mode);
}

static void list_directory(struct walker *walker, struct walked directory)
{
	if (walker->options->stops_at_images && is_image(directory.path)) {
		add_file(walker, directory, WALKED_IMAGE);
		return;
	}
	DIR *stream = opendir(directory.path);
	for (const struct dirent *entry; stream && (errno = 0, entry = readdir(stream));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			add_entry(walker, &directory, entry);
	directory.cause = errno;
	if (directory.cause)
		add_file(walker, directory, WALKED_UNREADABLE);
	if (stream)
		closedir(stream);
}

// Of several ways to one file, the first in this order stands for all, on every machine.
static int compare_walked(const void *left, const void *right)
{
	const struct walked *one = left, *other = right;
	int order = strcmp(one->path, other->path);
	if (!order)
		order = COMPARE(other->named, one->named);
	if (!order)
		order = COMPARE(one->linked, other->linked);
	return order ? order : strcmp(one->relative, other->relative);
}

static void drop_repeats(struct walk *walk)
{
	VEC_SORT(&walk->files, compare_walked);
	size_t kept = 0;
	VEC_EACH (file, &walk->files)
		if (!kept || strcmp(file->path, walk->files.items[kept - 1].path) != 0)
			walk->files.items[kept++] = *file;
	walk->files.count = kept;
}

void walk_paths(const vec_string *paths, const struct walk_options *options, struct walk *walk)
{
	struct walker walker = { walk, options };
	VEC_EACH (path, paths) {
		struct walked named = { resolve(&walk->arena, *path), *path, path_name(*path),
			                .named = true };
		struct stat status;
		if (stat(*path, &status) || !S_ISDIR(status.st_mode)) {
			add_file(&walker, named,
			         WALKED_FILE); // whoever reads it says what is wrong
			continue;
		}
		VEC_PUSH(&walker.directories, named);
		VEC_PUSH(&walker.roots, named.path);
	}
	while (walker.directories.count)
		list_directory(&walker, walker.directories.items[--walker.directories.count]);
	vec_free(&walker.directories);
	vec_free(&walker.roots);
	drop_repeats(walk);
}

void walk_free(struct walk *walk)
{
	vec_free(&walk->files);
	arena_free(&walk->arena);
}
