#include "query/analysis/selection/filter.h"

#include "db/io/path.h"
#include "db/names/crate_name.h"
#include "db/names/go_name.h"
#include "db/names/symbol_name.h"
#include "db/records/binary.h"

void filter_free(struct filter *filter)
{
	vec_free(&filter->names);
	vec_free(&filter->files);
	vec_free(&filter->crates);
	vec_free(&filter->excluded);
	vec_free(&filter->ignored_names);
	vec_free(&filter->ignored_files);
	vec_free(&filter->outer_globs);
	vec_free(&filter->path_mappings);
	arena_free(&filter->arena);
}

bool filter_needs_names(const struct filter *filter)
{
	return filter->names.count || filter->crates.count || filter->excluded.count ||
	       filter->ignored_names.count;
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

static bool glob_matches_go(const char *glob, const char *name)
{
	SCOPED(text_free) struct text plain = { 0 };
	SCOPED(text_free) struct text brief = { 0 };
	go_name_add_plain(&plain, name);
	go_name_add_brief(&brief, name);
	const char *const spellings[] = { plain.data, brief.data };
	for (size_t i = 0; i < COUNT_OF(spellings); i++)
		for (const char *tail = spellings[i]; tail; tail = strpbrk(tail, "./"))
			if (glob_matches(glob, tail += strspn(tail, "./")))
				return true;
	return false;
}

bool glob_matches_function(const char *glob, const char *name, const char *symbol)
{
	if (glob_matches(glob, name) || (symbol && glob_matches(glob, symbol)))
		return true;
	if (name_is_go(name))
		return glob_matches_go(glob, name);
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

bool filter_glob_matches(const struct filter *filter, const char *glob, const char *path)
{
	const char *below = filter->top ? path_below(path, filter->top) : NULL;
	if (below && *glob != '/' && !vec_string_has(&filter->outer_globs, glob))
		path = below - 1; // with the slash, which "*/tests/*" needs
	bool is_directory = ends_with(glob, "/");
	// A shell completes a path so, and any tail of a path matches.
	while (starts_with(glob, "./") || starts_with(glob, "../"))
		glob = strchr(glob, '/') + 1;
	if (!is_directory)
		return glob_matches_path(glob, path);
	SCOPED(free_string) char *contents = xformat("%s*", glob);
	return glob_matches_path(contents, path);
}

static bool any_matches_path(const struct filter *filter, const vec_string *globs, const char *path)
{
	VEC_EACH (glob, globs)
		if (path && filter_glob_matches(filter, *glob, path))
			return true;
	return false;
}

static bool is_in_any_crate(const vec_string *crates, const char *name, const char *symbol,
                            const char *path)
{
	if (symbol && starts_with(symbol, "_Z") && !symbol_is_rust(symbol))
		return false;
	struct crate_name crate = crate_of_function(name, path);
	VEC_EACH (wanted, crates)
		if (crate_starts(crate, *wanted) && !(*wanted)[crate.length])
			return true;
	return false;
}

uint32_t filter_hides(const struct filter *filter, uint32_t flags)
{
	// Whoever names a crate wants to see it, whoever wrote it.
	bool shows_foreign = filter->crates.count && !(flags & FUNCTION_ARTIFICIAL);
	if (filter->all)
		return 0;
	if (flags & FUNCTION_TOOLCHAIN)
		return shows_foreign ? 0 : FUNCTION_TOOLCHAIN;
	if (flags & FUNCTION_DEPENDENCY)
		return shows_foreign || filter->dependencies ? 0 : FUNCTION_DEPENDENCY;
	return filter->tests ? 0 : flags & FUNCTION_TEST;
}

bool filter_passes(const struct filter *filter, const char *name, const char *symbol,
                   const char *path)
{
	if (filter->files.count && !any_matches_path(filter, &filter->files, path))
		return false;
	if (filter->crates.count && !is_in_any_crate(&filter->crates, name, symbol, path))
		return false;
	if (filter->names.count && !any_matches_name(&filter->names, name, symbol))
		return false;
	return !any_matches_path(filter, &filter->excluded, path) &&
	       !any_matches_name(&filter->excluded, name, symbol);
}

bool filter_passes_path(const struct filter *filter, const char *path)
{
	return (!filter->files.count || any_matches_path(filter, &filter->files, path)) &&
	       !any_matches_path(filter, &filter->excluded, path) &&
	       !any_matches_path(filter, &filter->ignored_files, path);
}

bool filter_ignores(const struct filter *filter, const char *name, const char *symbol,
                    const char *path)
{
	return any_matches_path(filter, &filter->ignored_files, path) ||
	       any_matches_name(&filter->ignored_names, name, symbol);
}

const char *filter_map_path(const struct filter *filter, const char *path, struct text *scratch)
{
	return path_mappings_apply(&filter->path_mappings, path, scratch);
}
