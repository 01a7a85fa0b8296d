#include "query/analysis/lines/changed_sources.h"

#include "db/base/limits.h"
#include "db/tables/index_search.h"

// Fills `patched` with the row of `patch.files` for each source of the index, or NONE. An index
// from before source was read has only files.
static void match_sources(const struct patch *patch, const struct filter *filter,
                          const struct index *index, vec_u32 *patched)
{
	SCOPED(line_list_free) struct line_list list = { 0 };
	SCOPED(text_free) struct text mapped = { 0 };
	uint32_t files = index_file_count(index);
	for (uint32_t row = 0; row < GREATER(files, index_source_count(index)); row++) {
		const char *given = row < files
		                            ? index_string(index, index_file(index, row)->path)
		                            : index_string(index, index_source(index, row)->path);
		const char *path = filter_map_path(filter, given, &mapped);
		bool is_mapped = path != given;
		path = is_mapped ? arena_string(&list.arena, path) : path;
		VEC_PUSH(&list.files,
		         (struct listed_file){
		                 path,
		                 row < files && !is_mapped
		                         ? index_string(index, index_file(index, row)->relative)
		                         : path });
	}
	patch_match_files(patch, &list, patched);
}

// A header may well have no code.
static bool is_compiled(const char *path)
{
	static const char *const endings[] = { ".c", ".cc", ".cpp", ".cxx", ".rs", ".go" };
	for (size_t i = 0; i < COUNT_OF(endings); i++)
		if (ends_with(path, endings[i]))
			return true;
	return false;
}

// Ordered, so that the best of several binaries can be kept.
enum build_state { BUILD_NONE, BUILD_OTHER_TEXT, BUILD_MAY_MATCH };

static enum build_state compare_with_disk(const struct index *index, uint32_t row,
                                          const struct patched_file *file)
{
	return row < index_source_count(index) &&
	                       patched_file_differs(file, index_source(index, row))
	               ? BUILD_OTHER_TEXT
	               : BUILD_MAY_MATCH;
}

void changed_sources_find(const struct selection *selection, const struct filter *filter,
                          const struct patch *patch, const struct line_list *changed,
                          struct changed_sources *sources)
{
	const struct patched_file *files = patch->files.items;
	SCOPED(free_pointer) uint8_t *states = xcalloc(patch->files.count, sizeof *states);
	VEC_EACH (subject, &selection->subjects) {
		SCOPED(vec_free) vec_u32 patched = { 0 };
		match_sources(patch, filter, subject->index, &patched);
		for (uint32_t source = 0; source < patched.count; source++) {
			uint32_t row = patched.items[source];
			if (row != NONE && states[row] != BUILD_MAY_MATCH)
				states[row] = (uint8_t)compare_with_disk(subject->index, source,
				                                         &files[row]);
		}
	}
	for (size_t row = 0; row < patch->files.count; row++) {
		if (states[row] == BUILD_NONE && is_compiled(files[row].path))
			VEC_PUSH(&sources->unbuilt, files[row].path);
		if (states[row] == BUILD_OTHER_TEXT)
			VEC_PUSH(&sources->edited, files[row].path);
	}
	SCOPED(vec_free) vec_u32 counted = { 0 };
	patch_match_files(patch, changed, &counted);
	VEC_EACH (row, &counted)
		if (*row != NONE && states[*row] == BUILD_OTHER_TEXT && files[*row].moves_lines)
			sources->misplaced = files[*row].path;
}

void changed_sources_free(struct changed_sources *sources)
{
	vec_free(&sources->unbuilt);
	vec_free(&sources->edited);
}

// Lines that were only removed lie between the line of their span and the one before.
static bool lies_outside(const struct patched_file *file, const struct bitmap *lines)
{
	VEC_EACH (span, &file->code_changes)
		for (uint32_t line = span->first - !span->count;
		     line < span->first + GREATER(span->count, 1U); line++)
			if (!bitmap_has(lines, line))
				return true;
	return false;
}

static struct bitmap lines_of_functions(const struct index *index, uint32_t source,
                                        const struct patched_file *file)
{
	struct span last = VEC_LAST(&file->code_changes);
	struct bitmap lines =
	        bitmap_new(LESSER(last.first + last.count + 1ULL, (uint64_t)LIMIT_SOURCE_BYTES));
	for (uint32_t row = 0; row < index_definition_count(index); row++) {
		const struct definition *definition = index_definition(index, row);
		if (definition->source != source || definition->kind != DEFINITION_FUNCTION)
			continue;
		for (uint32_t line = definition->first_line;
		     line <= definition->last_line && line < lines.size; line++)
			bitmap_add(&lines, line);
	}
	return lines;
}

bool patch_changes_declarations(const struct patch *patch, const struct filter *filter,
                                const struct index *index)
{
	SCOPED(vec_free) vec_u32 patched = { 0 };
	match_sources(patch, filter, index, &patched);
	for (uint32_t source = 0; source < patched.count; source++) {
		uint32_t row = patched.items[source];
		if (row == NONE || !patch->files.items[row].code_changes.count)
			continue;
		SCOPED(bitmap_free)
		struct bitmap lines = lines_of_functions(index, source, &patch->files.items[row]);
		if (lies_outside(&patch->files.items[row], &lines))
			return true;
	}
	return false;
}
