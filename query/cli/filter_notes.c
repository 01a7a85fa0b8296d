#include "query/cli/filter_notes.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "db/tables/index_search.h"
#include "query/analysis/selection/spelling.h"

// Offers each tail of `path`, and the name of each directory in it.
static void offer_parts(struct nearest *nearest, const char *path, struct arena *arena)
{
	for (const char *tail = arena_string(arena, path); tail;) {
		nearest_offer(nearest, tail);
		const char *slash = strchr(tail, '/');
		if (slash)
			nearest_offer(nearest,
			              arena_substring(arena, tail, (size_t)(slash - tail) + 1));
		tail = slash ? slash + 1 : NULL;
	}
}

// The known source files of the selection, after --path-map.
static void list_paths(const struct function_list *list, struct arena *arena, vec_string *paths)
{
	SCOPED(text_free) struct text scratch = { 0 };
	VEC_EACH (subject, &list->selection->subjects)
		for (uint32_t file = 1; file < index_file_count(subject->index); file++) {
			const char *path = filter_map_path(
			        list->filter, index_file_path(subject->index, file), &scratch);
			if (path)
				VEC_PUSH(paths, arena_string(arena, path));
		}
}

static bool check_file(const struct filter *filter, const char *glob, const vec_string *paths,
                       struct arena *arena)
{
	VEC_EACH (path, paths)
		if (filter_glob_matches(filter, glob, *path))
			return true;
	struct nearest whole = { glob }, name = { path_name(glob) };
	VEC_EACH (path, paths) {
		offer_parts(&whole, *path, arena);
		nearest_offer(&name, path_name(*path));
	}
	const char *meant = whole.best ? whole.best : name.best;
	if (meant)
		warning("--file %s matches no source file of the selected binaries. Did you mean %s?",
		        glob, meant);
	else
		warning("--file %s matches no source file of the selected binaries.", glob);
	return false;
}

static bool any_function_passes(const struct function_list *list, const struct filter *filter)
{
	SCOPED(text_free) struct text name = { 0 };
	VEC_EACH (member, &list->members) {
		const struct index *index = function_list_index(list, *member);
		const struct function *function = index_function(index, member->function);
		text_truncate(&name, 0);
		index_add_function_name(index, member->function, &name);
		if (filter_passes(filter, text_string(&name), index_string(index, function->symbol),
		                  index_file_path(index, function->file)))
			return true;
	}
	return false;
}

static bool is_empty(const struct function_list *list)
{
	uint64_t rows = list->ignored + list->excluded.count;
	for (size_t status = 0; status < STATUS_COUNT; status++)
		rows += list->totals[status] + list->hidden[status];
	return !rows;
}

bool note_unmatched_files(const struct filter *filter, const struct function_list *lists,
                          size_t count)
{
	SCOPED(arena_free) struct arena arena = { 0 };
	SCOPED(vec_free) vec_string paths = { 0 };
	for (size_t i = 0; filter->files.count && i < count; i++)
		list_paths(&lists[i], &arena, &paths);
	bool some_match = !filter->files.count;
	VEC_EACH (glob, &filter->files)
		some_match |= check_file(filter, *glob, &paths, &arena);
	return some_match;
}

void note_unmatched_filters(const struct function_list *list)
{
	const struct filter *filter = list->filter;
	note_unmatched_files(filter, list, 1);
	if (!is_empty(list))
		return;
	if (filter->names.count &&
	    !any_function_passes(list, &(struct filter){ .names = filter->names }))
		warning("--name matches no function of the selected binaries. `sledmap why NAME` lists similar names.");
	if (filter->crates.count &&
	    !any_function_passes(list, &(struct filter){ .crates = filter->crates }))
		warning("--crate names no crate of the selected binaries.");
}
