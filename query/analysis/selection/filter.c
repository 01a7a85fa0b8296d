#include "query/analysis/selection/filter.h"

#include "db/io/path.h"
#include "db/names/symbol_name.h"

void filter_free(struct filter *filter)
{
	vec_free(&filter->names);
	vec_free(&filter->files);
	vec_free(&filter->excluded);
	vec_free(&filter->ignored_names);
	vec_free(&filter->ignored_files);
	vec_free(&filter->path_mappings);
	arena_free(&filter->arena);
}

bool filter_needs_names(const struct filter *filter)
{
	return filter->names.count || filter->excluded.count || filter->ignored_names.count;
}

// Whether `glob` matches `name`, or `name` less some of its leading scopes.
static bool glob_matches_scoped(const char *glob, const char *name)
{
	while (!glob_matches(glob, name)) {
		const char *separator = strstr(name, "::");
		// A scope inside template arguments is not the function's.
		if (!separator || (*name != '<' && memchr(name, '<', (size_t)(separator - name))))
			return false;
		name = separator + 2;
	}
	return true;
}

bool glob_matches_function(const char *glob, const char *name, const char *symbol)
{
	if (glob_matches(glob, name) || (symbol && glob_matches(glob, symbol)))
		return true;
	if (!strpbrk(name, ":(<"))
		return false;
	SCOPED(text_free) struct text bare = { 0 };
	SCOPED(text_free) struct text plain = { 0 };
	name_add_bare(&bare, name);
	name_add_without_arguments(&plain, text_string(&bare));
	return glob_matches_scoped(glob, text_string(&bare)) ||
	       glob_matches_scoped(glob, text_string(&plain));
}

static bool any_matches_name(const vec_string *globs, const char *name, const char *symbol)
{
	VEC_EACH (glob, globs)
		if (glob_matches_function(*glob, name, symbol))
			return true;
	return false;
}

static bool any_matches_path(const vec_string *globs, const char *path)
{
	VEC_EACH (glob, globs) {
		if (path && glob_matches_path(*glob, path))
			return true;
		// A directory stands for all that is below it.
		if (path && ends_with(*glob, "/")) {
			SCOPED(free_string) char *below = xformat("%s*", *glob);
			if (glob_matches_path(below, path))
				return true;
		}
	}
	return false;
}

bool filter_passes(const struct filter *filter, const char *name, const char *symbol,
                   const char *path)
{
	if (filter->files.count && !any_matches_path(&filter->files, path))
		return false;
	if (filter->names.count && !any_matches_name(&filter->names, name, symbol))
		return false;
	return !any_matches_path(&filter->excluded, path) &&
	       !any_matches_name(&filter->excluded, name, symbol);
}

bool filter_passes_path(const struct filter *filter, const char *path)
{
	return (!filter->files.count || any_matches_path(&filter->files, path)) &&
	       !any_matches_path(&filter->excluded, path) &&
	       !any_matches_path(&filter->ignored_files, path);
}

bool filter_ignores(const struct filter *filter, const char *name, const char *symbol,
                    const char *path)
{
	return any_matches_path(&filter->ignored_files, path) ||
	       any_matches_name(&filter->ignored_names, name, symbol);
}

const char *filter_map_path(const struct filter *filter, const char *path, struct text *scratch)
{
	return path_mappings_apply(&filter->path_mappings, path, scratch);
}
