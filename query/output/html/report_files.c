// The report's files: those that declare a listed function, or that hold a line of one.
#include "db/records/ticks.h"
#include "db/tables/index_search.h"
#include "query/output/html/report.h"
#include "query/output/text/json_text.h"

static uint32_t file_number(struct report *report, const char *path)
{
	uint32_t fresh = (uint32_t)report->files.count;
	uint32_t number = map_intern(&report->file_numbers, hash_string(path), fresh);
	if (number == fresh)
		VEC_PUSH(&report->files,
		         (struct report_file){ arena_string(&report->arena, path) });
	return number;
}

static void add_functions_files(struct report *report)
{
	const struct function_list *list = report->list;
	SCOPED(function_text_free) struct function_text text = { 0 };
	for (size_t i = 0; i < list->functions.count; i++) {
		function_describe_for_lines(list, &list->functions.items[i], &text);
		if (text.path)
			report->rows[i].file = file_number(report, text.path);
	}
}

static void add_lines_files(struct report *report)
{
	const struct counted *counted = report->counted;
	SCOPED(vec_free) vec_u32 patched = { 0 };
	if (counted->patch)
		patch_match_files(counted->patch, &counted->all_lines, &patched);
	for (size_t i = 0; i < counted->all_lines.files.count; i++) {
		const struct listed_file *lines = &counted->all_lines.files.items[i];
		uint32_t number = file_number(report, lines->path);
		struct report_file *file = &report->files.items[number];
		file->lines = lines;
		if (!counted->patch || patched.items[i] == NONE)
			continue;
		file->patched = &counted->patch->files.items[patched.items[i]];
		file->changed_lines = line_list_file(&counted->changed_lines, lines->path);
	}
}

static void add_origins(struct report *report, const struct subject *subject)
{
	const struct index *index = subject->index;
	// An index of an old release knows only when it was made.
	struct source_facts undated = { .built_ns = (uint64_t)(subject->entry->indexed_at + 1) *
		                                    NS_PER_SECOND };
	SCOPED(text_free) struct text scratch = { 0 };
	for (uint32_t row = 1; row < index_file_count(index); row++) {
		const char *path = index_file_path(index, row);
		const char *mapped = filter_map_path(report->list->filter, path, &scratch);
		mapped = mapped_paths_label(&report->list->selection->identities.mapped, index, row,
		                            mapped, &scratch);
		uint32_t number =
		        mapped ? map_get(&report->file_numbers, hash_string(mapped)) : NONE;
		if (number == NONE)
			continue;
		struct source_origin *origin = &report->files.items[number].origin;
		if (!origin->path) {
			origin->path = path;
			origin->relative = index_string(index, index_file(index, row)->relative);
		}
		VEC_PUSH(&origin->facts,
		         row < index_source_count(index) ? *index_source(index, row) : undated);
	}
}

void report_gather_files(struct report *report)
{
	VEC_PUSH(&report->files, (struct report_file){ "" });
	add_functions_files(report);
	add_lines_files(report);
	VEC_EACH (subject, &report->list->selection->subjects)
		add_origins(report, subject);
}

void report_add_line_shares(struct text *json, const struct listed_file *file, struct span range,
                            enum status best)
{
	struct shares shares = { 0 };
	if (file) {
		const struct listed_line *end = listed_line_from(file, range.first + range.count);
		for (const struct listed_line *line = listed_line_from(file, range.first);
		     line < end; line++)
			shares.of[GREATER((enum status)line->verdict.status, best)]++;
	}
	json_add_comma(json);
	text_add_char(json, '[');
	for (enum status status = 0; status < STATUS_COUNT && shares_sum(&shares); status++) {
		json_add_comma(json);
		text_add_decimal(json, shares.of[status]);
	}
	text_add_char(json, ']');
}

void report_add_lines(struct text *json, const struct report_file *file)
{
	text_add_char(json, '[');
	VEC_EACH (line, &file->lines->lines) {
		json_add_comma(json);
		text_format(json, "[%u,%u,%u,%u]", line->line, line->verdict.status, line->blocks,
		            line->blocks_ran);
	}
	text_add_char(json, ']');
}

static void add_notice(struct text *out, const struct report_file *file)
{
	const char *trouble = shown_trouble(file->source);
	if (!*file->path)
		text_add(out, "The debug info names no source file for this function.");
	else if (file->source == SHOWN_OMITTED)
		text_add(out, "This report was written without source.");
	else if (trouble)
		text_format(out, "%s: %s.",
		            shown_has_text(file->source)
		                    ? "Statuses may stand beside the wrong lines of this file"
		                    : "This file's text is left out",
		            trouble);
}

static void add_changes(struct text *json, const struct patched_file *patched)
{
	text_add(json, ",\"changes\":[");
	for (size_t i = 0; patched && i < patched->changes.count; i++) {
		struct span change = patched->changes.items[i];
		text_format(json, "%s[%u,%u]", i ? "," : "", change.first, change.count);
	}
	text_add_char(json, ']');
}

void report_add_file(struct text *json, const struct report_file *file)
{
	const struct span whole = { 0, UINT32_MAX };
	SCOPED(text_free) struct text notice = { 0 };
	add_notice(&notice, file);
	json_begin_object(json);
	json_add_text(json, "path", file->path);
	json_add_bool(json, "hasText", shown_has_text(file->source));
	json_add_bool(json, "differs", file->source == SHOWN_DIFFERENT);
	json_add_text(json, "notice", text_string(&notice));
	json_add_key(json, "lines");
	report_add_line_shares(json, file->lines, whole, STATUS_RAN);
	json_add_key(json, "changedLines");
	report_add_line_shares(json, file->changed_lines, whole, STATUS_RAN);
	add_changes(json, file->patched);
	text_add_char(json, '}');
}
