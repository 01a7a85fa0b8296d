#include "query/analysis/selection/project_top.h"

#include "db/io/path.h"
#include "db/tables/index_search.h"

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
		path_climb_to_hold(top, root);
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

static void add_outer_globs(struct filter *filter, const struct selection *selection,
                            const vec_string *globs)
{
	VEC_EACH (glob, globs)
		if (glob_names_directory(*glob, path_name(filter->top), globs != &filter->files) &&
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
