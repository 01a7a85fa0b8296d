#include "query/commands/ask/never_ran_groups.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "db/names/symbol_name.h"
#include "db/tables/index_search.h"
#include "query/analysis/groups/groups.h"
#include "query/cli/function_rows.h"
#include "query/output/html/source_text.h"
#include "query/output/rows/rows.h"
#include "query/output/text/json_text.h"
#include "query/output/text/units.h"

static const struct column columns[] = {
	{ "size", COL_BYTES },
	{ "lines", COL_COUNT },
	{ "count", COL_COUNT },
	{ "reach", COL_WORD },
	{ "location", COL_PATH, SHOW_TABLE },
	{ "root", COL_TEXT },
	{ "used_by", COL_TEXT, SHOW_TABLE, .is_aside = true },
	{ "file", COL_PATH, SHOW_DATA },
	{ "line", COL_ORDINAL, SHOW_DATA },
	{ "functions", COL_LIST, SHOW_DATA },
	{ "definitions", COL_JSON, SHOW_DATA },
	{ "data", COL_LIST, SHOW_DATA },
	{ "referrers", COL_JSON, SHOW_DATA },
	{ 0 },
};

// The cells of one group.
struct group_text {
	const struct function_list *list;
	const struct groups *groups;
	struct arena arena;
	vec_string functions, data;
	struct function_text function;
	struct text definitions, referrers, used_by, scratch, path;
};

static void group_text_free(struct group_text *text)
{
	arena_free(&text->arena);
	vec_free(&text->functions);
	vec_free(&text->data);
	function_text_free(&text->function);
	text_free(&text->definitions);
	text_free(&text->referrers);
	text_free(&text->used_by);
	text_free(&text->scratch);
	text_free(&text->path);
}

static void describe_row(struct group_text *text, uint32_t place)
{
	function_list_describe(text->list,
	                       &text->list->functions.items[text->groups->rows.items[place]], true,
	                       &text->function);
}

static void add_members(struct group_text *text, const struct group *group)
{
	struct text *json = &text->definitions;
	text_add_char(json, '[');
	for (uint32_t i = 0; i < group->rows.count; i++) {
		describe_row(text, group->rows.first + i);
		VEC_PUSH(&text->functions, arena_string(&text->arena, text->function.name));
		struct line_span lines =
		        text->groups->definitions[text->groups->rows.items[group->rows.first + i]];
		uint32_t line = text->function.function->line;
		if (line && !lines.last)
			continue;
		json_begin_object(json);
		json_add_text(json, "name", text->function.name);
		json_add_text(json, "file", text->function.path);
		json_add_count_if(json, "line", line, line);
		json_add_count_if(json, "first_line", lines.first, lines.first);
		json_add_count_if(json, "last_line", lines.last, lines.last);
		text_add_char(json, '}');
	}
	text_add_char(json, ']');
	for (uint32_t i = 0; i < group->objects.count; i++) {
		struct group_object object = text->groups->objects.items[group->objects.first + i];
		text_truncate(&text->scratch, 0);
		data_object_add_name(text->list->selection->subjects.items[object.subject].index,
		                     object.object, &text->scratch);
		VEC_PUSH(&text->data, arena_string(&text->arena, text_string(&text->scratch)));
	}
}

static void add_brief_referrer(struct text *out, const struct referrer *referrer, const char *name,
                               const char *path)
{
	if (referrer->kind == REFERRER_UNKNOWN)
		text_add(out, *name ? "perhaps " : "(unknown)");
	if ((referrer->kind == REFERRER_SOURCE && !*name) || referrer->kind == REFERRER_EXPORT ||
	    referrer->kind == REFERRER_LOADER)
		text_format(out, "(%s)", referrer_kind_name(referrer->kind));
	else if (referrer->function != NONE)
		name_add_brief(out, name);
	else
		text_add(out, name);
	if (path && referrer->place.line)
		text_format(out, " at %s:%u", path_name(path), referrer->place.line);
}

// The table has room for one: a place in the project's own source is the most use.
enum rank { RANK_NONE, RANK_UNKNOWN, RANK_FOREIGN, RANK_UNPLACED, RANK_OWN };

static enum rank rank_of(const struct subject *subject, const struct referrer *referrer)
{
	uint32_t flags = index_file(subject->index, referrer->place.file)->flags;
	if (referrer->kind == REFERRER_UNKNOWN)
		return RANK_UNKNOWN;
	if (flags & (FILE_TOOLCHAIN | FILE_DEPENDENCY))
		return RANK_FOREIGN;
	return referrer->place.line ? RANK_OWN : RANK_UNPLACED;
}

// A library calls a closure for the function that it is written in, which is the one to edit.
static void name_holder_of_closure(struct group_text *text)
{
	const struct function_text *root = &text->function;
	SCOPED(text_free) struct text brief = { 0 };
	name_add_brief(&brief, root->name);
	const char *name = text_string(&brief), *closure = strstr(name, "::{");
	if (!closure || !root->path)
		return;
	text_truncate(&text->used_by, 0);
	text_format(&text->used_by, "%.*s at %s:%u", (int)(closure - name), name,
	            path_name(root->path), root->function->line);
}

static void add_referrers(struct group_text *text, const struct group *group)
{
	const struct selection *selection = text->list->selection;
	struct text *json = &text->referrers;
	enum rank best = RANK_NONE;
	text_add_char(json, '[');
	for (uint32_t i = 0; i < group->referrers.count; i++) {
		const struct referrer *referrer =
		        &text->groups->referrers.items[group->referrers.first + i];
		const struct subject *subject = &selection->subjects.items[referrer->subject];
		text_truncate(&text->scratch, 0);
		referrer_add_name(selection, referrer, &text->scratch);
		const char *name = text_string(&text->scratch);
		const char *path = filter_map_path(
		        text->list->filter, index_file_path(subject->index, referrer->place.file),
		        &text->path);
		json_begin_object(json);
		json_add_text(json, "kind", referrer_kind_name(referrer->kind));
		json_add_text(json, "name", *name ? name : NULL);
		json_add_text(json, "file", path);
		json_add_count_if(json, "line", referrer->place.line, referrer->place.line);
		json_add_text(json, "binary", binary_name(subject->entry));
		text_add_char(json, '}');
		enum rank rank = rank_of(subject, referrer);
		if (rank > best) {
			best = rank;
			text_truncate(&text->used_by, 0);
			add_brief_referrer(&text->used_by, referrer, name, path);
		}
	}
	text_add_char(json, ']');
	if (group->referrers.count > 1)
		text_format(&text->used_by, " and %u more", group->referrers.count - 1);
	if (best == RANK_FOREIGN)
		name_holder_of_closure(text);
}

static void add_row(struct rows *rows, const struct function_list *list,
                    const struct groups *groups, const struct group *group)
{
	SCOPED(group_text_free) struct group_text text = { list, groups };
	add_members(&text, group);
	describe_row(&text, group->rows.first);
	add_referrers(&text, group);
	uint32_t line = text.function.function->line;
	rows_add(rows, (struct cell[]){
	                       cell_number(group->size),
	                       cell_nonzero(group->lines),
	                       cell_number(group->rows.count),
	                       cell_text(reach_name(group->reach)),
	                       cell_text(location_text(&text.scratch, text.function.path, line)),
	                       cell_text(text.function.name),
	                       cell_text(text.used_by.data),
	                       cell_text(text.function.path),
	                       cell_nonzero(line),
	                       cell_list(text.functions.items, text.functions.count),
	                       cell_text(text.definitions.data),
	                       cell_list(text.data.items, text.data.count),
	                       cell_text(text.referrers.data),
	               });
}

static bool is_edited(const struct index *index, uint32_t file)
{
	if (!file || file >= index_source_count(index))
		return false;
	struct source_facts facts = *index_source(index, file);
	struct source_origin origin = { index_file_path(index, file),
		                        index_string(index, index_file(index, file)->relative),
		                        { &facts, 1, 1 } };
	SCOPED(text_free) struct text content = { 0 };
	enum shown_source state = source_text_find(&origin, &content);
	return state == SHOWN_NEWER || state == SHOWN_DIFFERENT;
}

// Deleting one group moves the lines of the next, and a script would then cut out the wrong ones.
static void warn_of_edits(const struct function_list *list, const struct groups *groups,
                          size_t printed)
{
	SCOPED(map_free) struct map checked = { 0 };
	for (const struct group *group = groups->groups.items; printed--; group++) {
		for (uint32_t i = 0; i < group->rows.count; i++) {
			uint32_t row = groups->rows.items[group->rows.first + i];
			struct member member =
			        list->members.items[list->functions.items[row].members.first];
			const struct index *index = function_list_index(list, member);
			uint32_t file = index_function(index, member.function)->file;
			if (map_intern(&checked, map_key(member.subject, file), row) != row ||
			    !is_edited(index, file))
				continue;
			warning("%s was edited after the build, so its lines may have moved. Build and record again before you delete by them.",
			        path_for_display(index_file_path(index, file)));
			return;
		}
	}
}

struct error *never_ran_groups_print(struct output *output, const struct function_list *list,
                                     const char *summary)
{
	struct rows *rows;
	TRY(rows_begin(output, columns, &rows));
	SCOPED(groups_free) struct groups groups = { 0 };
	groups_find(list, &groups);
	size_t printed = 0;
	while (printed < groups.groups.count && !rows_full(rows))
		add_row(rows, list, &groups, &groups.groups.items[printed++]);
	SCOPED(free_string)
	char *counted =
	        xformat("%s, in %s group%s", summary, figure_count(groups.groups.count).text,
	                plural(groups.groups.count));
	rows_end(rows, counted);
	warn_of_edits(list, &groups, printed);
	return NULL;
}
