#include "indexer/binary/source/includes.h"

#include "db/base/limits.h"
#include "db/io/path.h"
#include "db/io/source_places.h"
#include "db/io/source_tree.h"

#include <unistd.h>

enum { BUILD_LEVELS = 4 }; // CMake runs the compiler as deep in its tree as the source lies
enum { MOST_NAMESAKES = 16 };

struct resolver {
	struct index_tables *tables;
	struct map by_tail;  // sources, by the hash of their path and of each tail of it
	struct map searched; // names that were looked for in `directories`
	struct string_pool directories, far_directories;
	struct source_tree tree;
	char *tree_top; // in the terms of the debug info; NULL until the tree is read
	const vec_string *build_directories;
	struct source_tree build_tree;
	char *build_top; // NULL until that tree is read, and "" if there is none
	struct text path, candidates;
	uint8_t language; // of the file whose includes are being looked for
};

static const char *path_of(const struct index_tables *tables, uint32_t source)
{
	return string_pool_get(&tables->strings, tables->sources.items[source].path);
}

const char *source_relative_path(const struct index_tables *tables, const char *path)
{
	const char *root = string_pool_get(&tables->strings, tables->facts.items[0].build_root);
	const char *relative = *root ? path_below(path, root) : NULL;
	return relative ? relative : path;
}

// A search path mostly holds directories of the program's files, those above them, and `include`.
static void add_directories(struct resolver *resolver, const char *path)
{
	SCOPED(text_free) struct text directory = { 0 };
	const char *relative = source_relative_path(resolver->tables, path);
	// Of a file outside the build root, only the nearest two.
	for (size_t end = strlen(path), levels = 0; end-- && (relative != path || levels < 2);) {
		if (path[end] != '/')
			continue;
		text_truncate(&directory, 0);
		text_add_bytes(&directory, path, end + 1);
		string_pool_add(&resolver->directories, directory.data);
		text_add(&directory, "include/");
		string_pool_add(&resolver->directories, directory.data);
		levels++;
		if (path + end < relative)
			break;
	}
}

// A build outside the source tree puts the headers that it generates, such as config.h, where the
// compiler runs or above that. And a part of a larger tree may use the headers beside it.
static void add_far_directories(struct resolver *resolver, const vec_string *build_directories)
{
	const struct index_tables *tables = resolver->tables;
	const char *root = string_pool_get(&tables->strings, tables->facts.items[0].build_root);
	SCOPED(text_free) struct text directory = { 0 };
	VEC_EACH (start, build_directories) {
		text_truncate(&directory, 0);
		path_add_normalised(&directory, NULL, *start);
		for (int level = 0; level < BUILD_LEVELS && directory.length > 1; level++) {
			size_t parent = (size_t)(path_name(directory.data) - directory.data);
			// Such a directory, or one like /tmp, is above the build.
			if (level && (path_below(root, directory.data) || parent == 1))
				break;
			string_pool_add(&resolver->far_directories, directory.data);
			text_add(&directory, "/include");
			string_pool_add(&resolver->far_directories, directory.data);
			text_truncate(&directory, parent ? parent - 1 : 0);
		}
	}
	if (*root) {
		text_truncate(&directory, 0);
		path_add_normalised(&directory, root, "../include");
		string_pool_add(&resolver->far_directories, directory.data);
	}
}

static void learn_source(struct resolver *resolver, uint32_t source)
{
	const char *path = path_of(resolver->tables, source);
	if (resolver->tables->sources.items[source].flags & SOURCE_NAMESAKE) {
		map_intern(&resolver->by_tail, hash_string(path), source);
		return;
	}
	for (const char *tail = path; tail; tail = strchr(tail, '/'), tail += tail != NULL)
		map_intern(&resolver->by_tail, hash_string(tail), source);
	if (!(resolver->tables->sources.items[source].flags & SOURCE_TOOLCHAIN))
		add_directories(resolver, path);
}

// Where the file is on this machine, or NULL. It lasts until the next call.
static const char *locate(struct resolver *resolver, const char *path)
{
	struct text *candidates = &resolver->candidates;
	text_truncate(candidates, 0);
	source_places_list(path, source_relative_path(resolver->tables, path), candidates);
	for (size_t at = 0; at < candidates->length; at += strlen(candidates->data + at) + 1)
		if (!access(candidates->data + at, R_OK))
			return candidates->data + at;
	return NULL;
}

// A new source is only a namesake, until an include is taken to mean it.
static uint32_t find_in(struct resolver *resolver, const char *directory, const char *name)
{
	struct index_tables *tables = resolver->tables;
	text_truncate(&resolver->path, 0);
	path_add_normalised(&resolver->path, directory, name);
	const char *path = text_string(&resolver->path);
	uint32_t source = map_get(&resolver->by_tail, hash_string(path));
	if (source != NONE || tables->sources.count >= LIMIT_SOURCE_FILES ||
	    !locate(resolver, path))
		return source;
	source = (uint32_t)tables->sources.count;
	VEC_PUSH(&tables->sources,
	         (struct source_facts){ .path = string_pool_add(&tables->strings, path),
	                                .built_ns = tables->sources.items[0].built_ns,
	                                .language = resolver->language,
	                                .flags = SOURCE_NAMESAKE });
	learn_source(resolver, source);
	return source;
}

static bool is_system_header(const char *name)
{
	SCOPED(free_string) char *path = xformat("/usr/include/%s", name);
	return !strchr(name, '.') || !access(path, F_OK);
}

static uint32_t search(struct resolver *resolver, const struct string_pool *directories,
                       const char *name)
{
	uint32_t source = NONE;
	for (uint32_t at = 1; source == NONE && at < directories->bytes.count;
	     at += (uint32_t)strlen(string_pool_get(directories, at)) + 1)
		source = find_in(resolver, string_pool_get(directories, at), name);
	return source;
}

static bool is_top_of_project(const char *directory)
{
	static const char *const signs[] = { ".git", "CMakeLists.txt", "meson.build", "Makefile" };
	for (size_t i = 0; i < COUNT_OF(signs); i++) {
		SCOPED(free_string) char *path = xformat("%s/%s", directory, signs[i]);
		if (!access(path, F_OK))
			return true;
	}
	return false;
}

// The root of a binary that is made of one test may lie deep in its project. Appends the way up.
static void add_way_to_top(const char *root, struct text *way)
{
	SCOPED(text_free) struct text above = { 0 };
	text_add(&above, root);
	for (size_t level = 0, known = 0; level < BUILD_LEVELS; level++) {
		SCOPED(free_string) char *repository = xformat("%s/.git", above.data);
		if (!access(repository, F_OK))
			break;
		text_add(&above, "/..");
		for (; known <= level && is_top_of_project(above.data); known++)
			text_add(way, "../");
	}
}

// The includer shows where the root of the build is on this machine, if it lies below that.
static void read_tree(struct resolver *resolver, uint32_t includer)
{
	const struct index_tables *tables = resolver->tables;
	const char *path = path_of(tables, includer),
	           *relative = source_relative_path(tables, path);
	const char *found = *relative == '/' ? NULL : locate(resolver, path);
	if (!found || !ends_with(found, relative))
		return;
	SCOPED(free_string)
	char *root = xformat("%.*s.", (int)(strlen(found) - strlen(relative)), found);
	SCOPED(text_free) struct text way = { 0 };
	add_way_to_top(root, &way);
	SCOPED(free_string) char *top = xformat("%s/%s", root, text_string(&way));
	source_tree_read(top, &resolver->tree);
	resolver->tree_top = xformat("%.*s%s.", (int)(relative - path), path, text_string(&way));
}

static bool is_below_root(const struct index_tables *tables, const char *path)
{
	const char *relative = source_relative_path(tables, path);
	return *relative != '/' && !starts_with(relative, "../");
}

// Adds each file of that name in the tree, since what any of them defines may have been compiled.
static void add_namesakes(struct resolver *resolver, uint32_t includer, const char *name,
                          struct include *include)
{
	if (!resolver->tree_top)
		read_tree(resolver, includer);
	SCOPED(vec_free) vec_string paths = { 0 };
	source_tree_find(&resolver->tree, name, &paths);
	for (size_t at = paths.count - LESSER(paths.count, MOST_NAMESAKES); at < paths.count;
	     at++) {
		uint32_t source = find_in(resolver, resolver->tree_top, paths.items[at]);
		// One above the root may be a neighbour's, while the project's own is missing.
		if (paths.count == 1 && !resolver->tree.is_cut && source != NONE &&
		    include_is_missing(include) &&
		    is_below_root(resolver->tables, path_of(resolver->tables, source)))
			include->source = source;
	}
}

// A library that includes <lib/part.h> from its own directory `lib` means itself, even where the
// system has a copy of it.
static uint32_t find_in_own_tree(struct resolver *resolver, uint32_t includer, const char *name)
{
	SCOPED(free_string) char *directory = xstrdup(path_of(resolver->tables, includer));
	SCOPED(free_string) char *top = xformat("/%.*s/", (int)strcspn(name, "/"), name);
	uint32_t source = NONE;
	for (char *at = directory; source == NONE && strchr(name, '/') && (at = strstr(at, top));
	     at++) {
		SCOPED(free_string) char *root = xformat("%.*s/", (int)(at - directory), directory);
		source = find_in(resolver, root, name);
	}
	return source;
}

// The modules of a.rs lie in a/, unless it is the root of its crate or a mod.rs.
static uint32_t find_module(struct resolver *resolver, uint32_t includer, const char *name)
{
	SCOPED(free_string) char *directory = xstrdup(path_of(resolver->tables, includer));
	SCOPED(free_string) char *file = xformat("%s.rs", name);
	SCOPED(free_string) char *nested = xformat("%s/mod.rs", name);
	char *own_name = directory + (path_name(directory) - directory);
	char *ends[] = { own_name + strcspn(own_name, "."), own_name };
	uint32_t source = NONE;
	for (size_t i = 0; i < COUNT_OF(ends) && source == NONE; i++) {
		*ends[i] = 0;
		const char *base = *directory ? directory : NULL;
		source = find_in(resolver, base, strchr(name, '.') ? name : file);
		source = source == NONE ? find_in(resolver, base, nested) : source;
	}
	return source;
}

// Cargo's layout: a package of that name beside one of the includer's directories, or else the
// library of the includer's own package, whose name is not known.
static uint32_t find_crate(struct resolver *resolver, uint32_t includer, const char *name)
{
	SCOPED(free_string) char *directory = xstrdup(path_of(resolver->tables, includer));
	if (source_relative_path(resolver->tables, directory) == directory)
		return NONE;
	SCOPED(free_string) char *library = xformat("%s/src/lib.rs", name);
	SCOPED(free_string) char *dashed = xstrdup(library);
	for (char *at = dashed; (at = strchr(at, '_'));)
		*at = '-';
	SCOPED(free_string) char *nested = xformat("crates/%s", dashed);
	const char *const named[] = { library, dashed, nested };
	uint32_t own = NONE;
	for (int level = 0; level < BUILD_LEVELS && path_name(directory) > directory + 1; level++) {
		directory[path_name(directory) - directory - 1] = 0;
		for (size_t i = 0; i < COUNT_OF(named); i++) {
			uint32_t source = find_in(resolver, directory, named[i]);
			if (source != NONE)
				return source;
		}
		own = own == NONE ? find_in(resolver, directory, "src/lib.rs") : own;
	}
	return own;
}

// The directory that CMake or Meson was told to build in, or "".
static char *find_build_top(const vec_string *build_directories)
{
	static const char *const signs[] = { "CMakeCache.txt", "meson-info" };
	VEC_EACH (start, build_directories) {
		SCOPED(free_string) char *directory = xstrdup(*start);
		for (; *directory == '/'; *strrchr(directory, '/') = 0) {
			for (size_t i = 0; i < COUNT_OF(signs); i++) {
				SCOPED(free_string)
				char *sign = xformat("%s/%s", directory, signs[i]);
				if (!access(sign, F_OK))
					return xstrdup(directory);
			}
		}
	}
	return xstrdup("");
}

// Every build of a project has its own copy of a generated header, in a directory of any name.
static uint32_t find_generated(struct resolver *resolver, const char *name)
{
	if (!resolver->build_top) {
		resolver->build_top = find_build_top(resolver->build_directories);
		if (*resolver->build_top)
			source_tree_read(resolver->build_top, &resolver->build_tree);
	}
	SCOPED(vec_free) vec_string paths = { 0 };
	source_tree_find(&resolver->build_tree, name, &paths);
	return paths.count == 1 && !resolver->build_tree.is_cut
	               ? find_in(resolver, resolver->build_top, paths.items[0])
	               : NONE;
}

static void search_project(struct resolver *resolver, uint32_t includer, const char *name,
                           struct include *include)
{
	include->source = search(resolver, &resolver->directories, name);
	if (include->source == NONE)
		include->source = search(resolver, &resolver->far_directories, name);
	add_namesakes(resolver, includer, name, include);
}

static void resolve(struct resolver *resolver, uint32_t includer, struct include *include)
{
	const struct index_tables *tables = resolver->tables;
	SCOPED(free_string) char *name = xstrdup(string_pool_get(&tables->strings, include->name));
	resolver->language = tables->sources.items[includer].language;
	if (resolver->language == LANGUAGE_RUST) {
		include->source = (include->flags & INCLUDE_CRATE ? find_crate : find_module)(
		        resolver, includer, name);
		return;
	}
	if (include->flags & INCLUDE_NEXT) {
		add_namesakes(resolver, includer, name, include);
		include->flags |= INCLUDE_SYSTEM;
		return;
	}
	if (include->flags & INCLUDE_QUOTED) {
		SCOPED(free_string) char *directory = xstrdup(path_of(tables, includer));
		directory[path_name(directory) - directory] = 0;
		include->source = find_in(resolver, *directory ? directory : NULL, name);
	}
	if (include->source == NONE)
		include->source = map_get(&resolver->by_tail, hash_string(name));
	if (include->source == NONE)
		include->source = find_in_own_tree(resolver, includer, name);
	if (include->source != NONE)
		return;
	uint32_t is_system = map_get(&resolver->searched, hash_string(name));
	if (is_system == NONE) {
		is_system = is_system_header(name);
		map_put(&resolver->searched, hash_string(name), is_system);
		if (!is_system || (include->flags & INCLUDE_QUOTED))
			search_project(resolver, includer, name, include);
		else // -I comes before the system's directories
			search(resolver, &resolver->directories, name);
	} else if (include_is_missing(include)) {
		add_namesakes(resolver, includer, name, include);
	}
	if (is_system && include->source == NONE)
		include->flags |= INCLUDE_SYSTEM;
	else if (include_is_missing(include))
		include->source = find_generated(resolver, name);
}

static void accept_source(struct resolver *resolver, uint32_t row)
{
	struct source_facts *source = row == NONE ? NULL : &resolver->tables->sources.items[row];
	if (!source || !(source->flags & SOURCE_NAMESAKE))
		return;
	source->flags &= (uint16_t)~SOURCE_NAMESAKE;
	learn_source(resolver, row);
}

void includes_resolve(const vec_string *build_directories, struct index_tables *tables)
{
	struct resolver resolver = { tables, .build_directories = build_directories };
	uint32_t count = (uint32_t)tables->sources.count;
	add_far_directories(&resolver, build_directories);
	for (uint32_t source = 1; tables->includes.count && source < count; source++)
		learn_source(&resolver, source);
	for (uint32_t source = 1; source < count; source++) {
		struct span span = tables->sources.items[source].includes;
		for (uint32_t row = span.first; row < span.first + span.count; row++) {
			struct include *include = &tables->includes.items[row];
			if (include->source != NONE || (include->flags & INCLUDE_SYSTEM))
				continue;
			resolve(&resolver, source, include);
			if (!(tables->sources.items[source].flags & SOURCE_NAMESAKE))
				accept_source(&resolver, include->source);
		}
	}
	map_free(&resolver.by_tail);
	map_free(&resolver.searched);
	string_pool_free(&resolver.directories);
	string_pool_free(&resolver.far_directories);
	source_tree_free(&resolver.tree);
	free(resolver.tree_top);
	source_tree_free(&resolver.build_tree);
	free(resolver.build_top);
	text_free(&resolver.path);
	text_free(&resolver.candidates);
}
