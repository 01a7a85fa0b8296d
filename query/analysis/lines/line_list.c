#include "query/analysis/lines/line_list.h"

#include "db/base/search.h"
#include "db/tables/excluded_lines.h"
#include "db/tables/index_search.h"
#include "query/analysis/lines/changed_lines.h"
#include "query/analysis/lines/codeless_changes.h"
#include "query/analysis/lines/file_numbering.h"
#include "query/analysis/lines/flow/statement_flow.h"
#include "query/analysis/lines/reached_sources.h"
#include "query/analysis/lines/spots/discarded_lines.h"
#include "query/analysis/lines/spots/spot_walk.h"
#include "query/analysis/survival/builds.h"

struct gathering {
	const struct filter *filter;
	struct line_list *list;
	struct file_numbering files;
	struct spots spots;
	// With a patch, as in `struct codeless_scope`.
	const struct patch *patch;
	const struct function_list *functions;
	struct map unlisted;
	struct map inclusions; // by listed file: enum inclusion
	bool is_optimised;
};

static void gathering_init(struct gathering *gathering, const struct filter *filter,
                           const struct identities *identities, struct line_list *list)
{
	*gathering =
	        (struct gathering){ filter, list, { filter, identities, list, &gathering->spots } };
}

static void gathering_free(struct gathering *gathering)
{
	file_numbering_free(&gathering->files);
	spots_free(&gathering->spots);
	map_free(&gathering->unlisted);
	map_free(&gathering->inclusions);
}

static bool is_optimised(const struct index *index)
{
	SCOPED(bitmap_free) struct bitmap unoptimised = units_unoptimised(index);
	for (uint32_t unit = 0; unit < index_unit_count(index); unit++)
		if (!bitmap_has(&unoptimised, unit) &&
		    !(index_file(index, index_unit(index, unit)->file)->flags &
		      (FILE_TOOLCHAIN | FILE_DEPENDENCY)))
			return true;
	return false;
}

// Learns what tells a changed function that has no code from one that is only not listed.
static void survey_for_patch(struct gathering *gathering, const struct index *index,
                             const vec_u32 *functions, const vec_u32 *files)
{
	gathering->is_optimised |= is_optimised(index);
	SCOPED(bitmap_free) struct bitmap listed = bitmap_new(index_function_count(index));
	VEC_EACH (function, functions)
		bitmap_add(&listed, *function);
	for (uint32_t row = 0; row < listed.size; row++) {
		const struct function *function = index_function(index, row);
		if (!bitmap_has(&listed, row) && function->file < files->count)
			map_put(&gathering->unlisted,
			        map_key(files->items[function->file], function->line), 0);
	}
	SCOPED(free_pointer) uint8_t *inclusions = sources_find_inclusion(index, gathering->filter);
	for (uint32_t row = 0; row < index_source_count(index); row++) {
		uint32_t file =
		        inclusions[row] ? file_numbering_add(&gathering->files, index, row) : NONE;
		if (file != NONE)
			map_put(&gathering->inclusions, file,
			        GREATER(map_intern(&gathering->inclusions, file, 0),
			                inclusions[row]));
	}
}

// Returns the last line of each function.
static uint32_t *gather_spots(struct gathering *gathering, struct verdicts *verdicts,
                              const vec_u32 *functions)
{
	const struct index *index = verdicts->sightings.index;
	SCOPED(vec_free) vec_u32 files = { 0 };
	for (uint32_t row = 0; row < index_file_count(index); row++)
		VEC_PUSH(&files, file_numbering_add(&gathering->files, index, row));
	uint32_t *last_lines = arena_alloc(&gathering->list->arena, index_function_count(index),
	                                   sizeof *last_lines);
	spots_add(&gathering->spots, &(struct spot_scope){ verdicts, functions, files.items },
	          last_lines);
	if (gathering->patch)
		survey_for_patch(gathering, index, functions, &files);
	return last_lines;
}

// Joins the spots of one line, and returns the first of the next.
static const struct spot *add_line(struct gathering *gathering, const struct spot *first,
                                   const struct spot *end)
{
	struct listed_line line = { first->line, { STATUS_NEVER_RAN } };
	const struct spot *spot = first;
	bool has_code = false, has_own_code = false;
	for (; spot < end && spot->line == first->line && spot->file == first->file; spot++) {
		has_code |= (spot->facts & SPOT_HAS_CODE) != 0;
		has_own_code |= (spot->facts & SPOT_HAS_CODE) &&
		                (!spot->has_twin || spot->function.status == STATUS_RAN);
		if (spot->statement != NONE || (spot->facts & (SPOT_HAS_CODE | SPOT_MARKED)))
			line.verdict = verdict_join(line.verdict, spot->line_verdict);
		line.measured |= (spot->facts & SPOT_MEASURED) != 0;
		line.ends_function |= (spot->facts & SPOT_ENDS_FUNCTION) != 0;
		line.included |= (spot->facts & SPOT_INCLUDED) != 0;
		line.blocks += (spot->facts & SPOT_LEADS) != 0;
		line.blocks_ran += (spot->facts & SPOT_LEADS) && spot->seen &&
		                   spot->verdict.status == STATUS_RAN;
	}
	// The code of a function that was merged may have run only for the other one.
	if (line.verdict.status == STATUS_RAN && !has_own_code)
		line.verdict = (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_FOLDED };
	if (line.verdict.status != STATUS_RAN)
		line.blocks_ran = 0;
	else if (!line.blocks_ran) { // the part that ran has no block of its own
		line.blocks++;
		line.blocks_ran++;
	}
	line.blocks = GREATER(line.blocks, 1);
	struct line_list *list = gathering->list;
	struct file_version version = gathering->files.versions.items[first->file];
	list->measured |= line.measured;
	if (has_code && (gathering->filter->all ||
	                 !index_line_is_excluded(version.index, version.file, line.line)))
		VEC_PUSH(&list->files.items[first->file].lines, line);
	return spot;
}

// `patched` has the row of the patch for each file, or NONE.
static void add_codeless_changes(struct gathering *gathering, const vec_u32 *patched)
{
	for (uint32_t file = 0; file < patched->count; file++) {
		uint32_t inclusion = map_get(&gathering->inclusions, file);
		if (patched->items[file] == NONE || inclusion == NONE)
			continue;
		struct file_version version = gathering->files.versions.items[file];
		struct codeless_scope scope = { gathering->functions,
			                        &gathering->spots,
			                        &gathering->unlisted,
			                        gathering->is_optimised,
			                        file,
			                        version.index,
			                        version.file,
			                        inclusion == INCLUSION_OPTIONAL };
		codeless_changes_add(
		        &scope,
		        &gathering->patch->files.items[patched->items[file]].statement_changes,
		        gathering->list);
	}
}

static void make_lines(struct gathering *gathering)
{
	struct line_list *list = gathering->list;
	SCOPED(vec_free) vec_u32 patched = { 0 };
	if (gathering->patch)
		patch_match_files(gathering->patch, list, &patched);
	for (size_t file = 0; file < patched.count; file++) {
		struct source_graph *graph = &gathering->spots.graphs.items[file];
		if (patched.items[file] != NONE)
			graph->passages = xcalloc(graph->count, sizeof *graph->passages);
	}
	spots_add_discarded(&gathering->spots);
	spots_sort(&gathering->spots);
	spots_judge(&gathering->spots);
	const struct spot *spots = gathering->spots.list.items;
	for (size_t next = 0, count = gathering->spots.list.count; next < count;)
		next = (size_t)(add_line(gathering, spots + next, spots + count) - spots);
	add_codeless_changes(gathering, &patched);

	size_t kept = 0;
	VEC_EACH (file, &list->files)
		if (file->lines.count)
			list->files.items[kept++] = *file;
	list->files.count = kept;
	VEC_SORT(&list->files, compare_string); // by its first field
}

static void add_members(const struct function_list *functions, const struct listed_function *row,
                        vec_u32 *listed)
{
	const struct member *members = &functions->members.items[row->members.first];
	for (uint32_t i = 0; i < row->members.count; i++)
		VEC_PUSH(&listed[members[i].subject], members[i].function);
}

// The function that initialises a `thread_local!` is declared in the macro, with the program's
// lines.
static void add_initialisers(const struct index *index, vec_u32 *listed)
{
	SCOPED(bitmap_free) struct bitmap files = bitmap_new(index_file_count(index));
	for (uint32_t row = 1; row < files.size; row++)
		if ((index_file(index, row)->flags & FILE_TOOLCHAIN) &&
		    strstr(index_file_path(index, row), "/std/src/sys/thread_local/"))
			bitmap_add(&files, row);
	if (!bitmap_has_any(&files, 0, files.size))
		return;
	for (uint32_t row = 0; row < index_function_count(index); row++)
		if (bitmap_has(&files, index_function(index, row)->file))
			VEC_PUSH(listed, row);
}

vec_u32 *function_rows_by_subject(const struct function_list *functions)
{
	vec_u32 *listed = xcalloc(functions->selection->subjects.count, sizeof *listed);
	VEC_EACH (row, &functions->functions)
		add_members(functions, row, listed);
	// A marker on a function's first line says nothing of its other lines.
	VEC_EACH (row, &functions->excluded)
		add_members(functions, row, listed);
	// Some of its lines may be in another file, as the actions of a grammar are.
	VEC_EACH (row, &functions->elsewhere)
		add_members(functions, row, listed);
	const struct filter *filter = functions->filter;
	if (filter_hides(filter, FUNCTION_TOOLCHAIN) && !filter_chooses_functions(filter))
		for (size_t i = 0; i < functions->selection->subjects.count; i++)
			add_initialisers(functions->selection->subjects.items[i].index, &listed[i]);
	return listed;
}

// Files of different programs can have one path from their build roots.
static void lengthen_like_paths(struct line_list *list)
{
	SCOPED(map_free) struct map counts = { 0 };
	VEC_EACH (file, &list->files) {
		uint64_t key = hash_string(file->relative);
		map_put(&counts, key, map_intern(&counts, key, 0) + 1);
	}
	VEC_EACH (file, &list->files) {
		if (map_get(&counts, hash_string(file->relative)) == 1 ||
		    !ends_with(file->path, file->relative))
			continue;
		size_t root = strlen(file->path) - strlen(file->relative);
		const char *slash = root ? memrchr(file->path, '/', root - 1) : NULL;
		file->relative = slash ? slash + 1 : file->path;
	}
}

// A build without debug info may have run any line of a function that ran in it.
static void doubt_placeless(const struct function_list *functions,
                            const struct listed_function *row, struct line_list *list)
{
	bool may_have_run = false;
	for (uint32_t i = 1; i < row->members.count; i++) {
		struct member member = functions->members.items[row->members.first + i];
		may_have_run |=
		        !index_function(function_list_index(functions, member), member.function)
		                 ->line &&
		        functions->verdicts[member.subject].functions[member.function].status !=
		                STATUS_NEVER_RAN;
	}
	if (!may_have_run)
		return;
	SCOPED(function_text_free) struct function_text text = { 0 };
	function_describe_for_lines(functions, row, &text);
	const struct listed_file *file = text.path ? line_list_file(list, text.path) : NULL;
	if (!file)
		return;
	ptrdiff_t end = listed_line_from(file, function_last_line(list, functions, row) + 1) -
	                file->lines.items;
	struct verdict unknown = { STATUS_NOT_SEEN, 0, DOUBT_COPIES_UNKNOWN };
	for (ptrdiff_t at = listed_line_from(file, text.function->line) - file->lines.items;
	     at < end; at++) {
		struct listed_line *line = &file->lines.items[at];
		line->verdict = verdict_join(
		        line->verdict, line->line == text.function->line ? row->verdict : unknown);
		line->blocks_ran += line->verdict.status == STATUS_RAN && !line->blocks_ran;
	}
}

void line_list_build(const struct function_list *functions, struct line_list *list)
{
	line_list_build_for(functions, NULL, list);
}

void line_list_build_for(const struct function_list *functions, const struct patch *patch,
                         struct line_list *list)
{
	size_t count = functions->selection->subjects.count;
	*list = (struct line_list){ 0 };
	list->last_lines = arena_alloc(&list->arena, count, sizeof *list->last_lines);
	SCOPED(gathering_free) struct gathering gathering;
	gathering_init(&gathering, functions->filter, &functions->selection->identities, list);
	gathering.patch = patch;
	gathering.functions = functions;
	VEC_EACH (subject, &functions->selection->subjects)
		file_numbering_learn(&gathering.files, subject->index);
	SCOPED(free_pointer) vec_u32 *listed = function_rows_by_subject(functions);
	for (size_t i = 0; i < count; i++) {
		verdicts_find_vanished(&functions->verdicts[i]);
		list->last_lines[i] = gather_spots(&gathering, &functions->verdicts[i], &listed[i]);
		vec_free(&listed[i]);
	}
	lengthen_like_paths(list);
	make_lines(&gathering);
	VEC_EACH (row, &functions->functions)
		doubt_placeless(functions, row, list);
}

void line_list_of_functions(struct verdicts *verdicts, const struct filter *filter,
                            const struct identities *identities, const vec_u32 *functions,
                            struct line_list *list)
{
	*list = (struct line_list){ 0 };
	SCOPED(gathering_free) struct gathering gathering;
	gathering_init(&gathering, filter, identities, list);
	(void)gather_spots(&gathering, verdicts, functions);
	make_lines(&gathering);
}

bool line_join_verdict(struct verdicts *verdicts, uint32_t function, uint32_t line,
                       struct verdict *verdict)
{
	const struct index *index = verdicts->sightings.index;
	const char *path = index_file_path(index, index_function(index, function)->file);
	SCOPED(line_list_free) struct line_list list = { 0 };
	line_list_of_functions(verdicts, &(struct filter){ .all = true }, &(struct identities){ 0 },
	                       &(vec_u32){ .items = &function, .count = 1 }, &list);
	const struct listed_file *file = path ? line_list_file(&list, path) : NULL;
	if (!file || listed_line_from(file, line) == listed_line_from(file, line + 1))
		return false;
	*verdict = verdict_join(*verdict, listed_line_from(file, line)->verdict);
	return true;
}

void line_list_free(struct line_list *list)
{
	VEC_EACH (file, &list->files)
		vec_free(&file->lines);
	vec_free(&list->files);
	arena_free(&list->arena);
}

const struct listed_file *line_list_file(const struct line_list *list, const char *path)
{
	if (!list->files.count)
		return NULL;
	return bsearch(&path, list->files.items, list->files.count, sizeof *list->files.items,
	               compare_string);
}

const struct listed_line *listed_line_from(const struct listed_file *file, uint32_t line)
{
	return file->lines.items + rows_below(file->lines.items, (uint32_t)file->lines.count,
	                                      sizeof *file->lines.items, line);
}

void function_describe_for_lines(const struct function_list *functions,
                                 const struct listed_function *row, struct function_text *text)
{
	function_list_describe(functions, row, false, text);
	text->path = mapped_paths_label(&functions->selection->identities.mapped, text->index,
	                                text->function->file, text->path, &text->path_buffer);
}

uint32_t function_last_line(const struct line_list *list, const struct function_list *functions,
                            const struct listed_function *row)
{
	const struct member *members = &functions->members.items[row->members.first];
	uint32_t last = 0;
	for (uint32_t i = 0; i < row->members.count; i++)
		last = GREATER(last, list->last_lines[members[i].subject][members[i].function]);
	return last;
}
