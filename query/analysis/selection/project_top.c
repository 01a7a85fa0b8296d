#include "query/analysis/selection/project_top.h"

#include "db/io/path.h"
#include "db/tables/index_search.h"

#include <fnmatch.h>

// The working directory counts, as the root of a small build may lie deep in its project.
static char *find_top(const struct filter *filter, const struct selection *selection)
{
	char *top = filter->top ? xstrdup(filter->top) : path_absolute(".");
	SCOPED(text_free) struct text scratch = { 0 };
	VEC_EACH (subject, &selection->subjects) {
		const char *root = filter_map_path(
		        filter,
		        index_string(subject->index, index_facts(subject->index)->build_root),
		        &scratch);
		while (*root == '/' && *top == '/' && !path_below(root, top) &&
		       strcmp(root, top) != 0)
			*strrchr(top, '/') = 0;
	}
	return top;
}

static bool matches_below_top(const struct filter *filter, const struct selection *selection,
                              const char *glob)
{
	SCOPED(text_free) struct text scratch = { 0 };
	VEC_EACH (subject, &selection->subjects)
		for (uint32_t file = 1; file < index_file_count(subject->index); file++) {
			const char *path = filter_map_path(
			        filter, index_file_path(subject->index, file), &scratch);
			if (path && path_below(path, filter->top) &&
			    filter_glob_matches(filter, glob, path))
				return true;
		}
	return false;
}

// Wildcards may name it too, but not so as to drop all of it: `*test*/` is not meant for a project
// called attestation. A bare star fits any directory, so it needs names around it: `ws/*/src/`.
static bool names_directory(const char *glob, const char *name, bool drops)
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

static void add_outer_globs(struct filter *filter, const struct selection *selection,
                            const vec_string *globs)
{
	VEC_EACH (glob, globs)
		if (names_directory(*glob, path_name(filter->top), globs != &filter->files) &&
		    !matches_below_top(filter, selection, *glob))
			vec_string_insert(&filter->outer_globs, *glob);
}

void filter_find_top(struct filter *filter, const struct selection *selection)
{
	if (!filter->files.count && !filter->excluded.count && !filter->ignored_files.count)
		return;
	SCOPED(free_string) char *top = find_top(filter, selection);
	filter->top = arena_string(&filter->arena, top);
	filter->outer_globs.count = 0;
	add_outer_globs(filter, selection, &filter->files);
	add_outer_globs(filter, selection, &filter->excluded);
	add_outer_globs(filter, selection, &filter->ignored_files);
}
