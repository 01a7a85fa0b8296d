#include "query/output/html/report.h"

#include "db/names/symbol_name.h"
#include "query/analysis/profile/profile_totals.h"
#include "query/output/text/json_text.h"

enum { MOST_NAMES_IN_TITLE = 3, MOST_EXPLAINED = 4 };

static const char *default_title(const struct selection *selection, struct arena *arena)
{
	SCOPED(vec_free) vec_string names = { 0 };
	VEC_EACH (subject, &selection->subjects)
		vec_string_insert(&names, binary_name(subject->entry));
	SCOPED(text_free) struct text title = { 0 };
	for (size_t i = 0; i < LESSER(names.count, MOST_NAMES_IN_TITLE); i++)
		text_format(&title, "%s%s", i ? ", " : "", names.items[i]);
	if (names.count > MOST_NAMES_IN_TITLE)
		text_format(&title, " and %zu more", names.count - MOST_NAMES_IN_TITLE);
	return arena_string(arena, text_string(&title));
}

static uint64_t function_key(const struct index *index, uint32_t function)
{
	return hash_combine((uintptr_t)index, function);
}

static void add_times(struct report *report)
{
	const struct profile *profile = report->profile;
	SCOPED(profile_totals_free) struct profile_totals totals = { 0 };
	profile_totals_compute(profile, &totals);
	SCOPED(map_free) struct map timed = { 0 };
	for (uint32_t i = 0; i < profile->functions.count; i++) {
		const struct profile_function *function = &profile->functions.items[i];
		if (totals.functions[i].kinds)
			map_put(&timed, function_key(function->index, function->function), i);
	}

	const struct function_list *list = report->list;
	for (size_t i = 0; i < list->functions.count; i++) {
		struct span members = list->functions.items[i].members;
		for (uint32_t at = members.first; at < members.first + members.count; at++) {
			struct member member = list->members.items[at];
			const struct index *index =
			        list->selection->subjects.items[member.subject].index;
			uint32_t found = map_get(&timed, function_key(index, member.function));
			if (found == NONE)
				continue;
			report->rows[i].timed = true;
			report->rows[i].self += totals.functions[found].self;
			report->rows[i].total += totals.functions[found].total;
		}
	}
}

void report_init(struct report *report, const struct counted *counted,
                 const struct profile *profile, const char *title)
{
	const struct function_list *list = &counted->functions;
	*report = (struct report){
		.counted = counted,
		.list = list,
		.profile = profile,
		.rows = xcalloc(list->functions.count, sizeof *report->rows),
		.blocks = (list->functions.count + BLOCK_ROWS - 1) / BLOCK_ROWS,
	};
	report->title = title ? title : default_title(list->selection, &report->arena);
	const struct selection *selection = list->selection;
	report->explainers = xcalloc(selection->subjects.count, sizeof *report->explainers);
	for (size_t i = 0; i < selection->subjects.count; i++) {
		explainer_init(&report->explainers[i], selection, &selection->subjects.items[i],
		               &list->verdicts[i], list->filter);
		report->explainers[i].reach = function_list_find_reach(list);
	}
	report_gather_files(report);
	report_gather_links(report);
	add_times(report);
}

void report_free(struct report *report)
{
	for (size_t i = 0; i < report->list->selection->subjects.count; i++)
		explainer_free(&report->explainers[i]);
	free(report->explainers);
	VEC_EACH (file, &report->files)
		vec_free(&file->origin.facts);
	vec_free(&report->files);
	map_free(&report->file_numbers);
	map_free(&report->member_rows);
	row_referrers_free(&report->referrers);
	groups_free(&report->groups);
	vec_free(&report->grouped_rows);
	free(report->rows);
	arena_free(&report->arena);
}

static void add_number_if(struct text *json, bool known, uint64_t number)
{
	text_add_char(json, ',');
	if (known)
		text_add_decimal(json, number);
	else
		text_add(json, "null");
}

// The return type, the rest of the name, and a label: the name with neither return type, template
// arguments nor parameters, or "" if that is all there is to it.
static void add_name(struct text *json, const char *name)
{
	SCOPED(text_free) struct text part = { 0 };
	const char *signature = name_skip_return_type(name);
	text_add_bytes(&part, name, (size_t)(signature - name));
	json_add_string(json, text_string(&part));
	text_add_char(json, ',');
	json_add_string(json, signature);
	text_add_char(json, ',');
	text_truncate(&part, 0);
	name_add_brief(&part, name);
	json_add_string(json, strcmp(text_string(&part), signature) != 0 ? text_string(&part) : "");
}

// Lines are joined across a template's instances, but one that never ran has none that did.
static void add_function_lines(struct text *json, const struct report *report,
                               const struct listed_function *row, const struct report_file *file,
                               uint32_t first)
{
	uint32_t last =
	        GREATER(first, function_last_line(&report->counted->all_lines, report->list, row));
	struct span range = { first, first ? last - first + 1 : 0 };
	add_number_if(json, true, last);
	report_add_line_shares(json, file->lines, range, row->verdict.status);
	if (report->counted->patch)
		report_add_line_shares(json, file->changed_lines, range, row->verdict.status);
}

static void add_function(struct text *json, const struct report *report,
                         const struct listed_function *row, const struct report_row *more,
                         const struct function_text *text)
{
	json_add_comma(json);
	text_add_char(json, '[');
	add_name(json, text->name);
	const uint64_t numbers[] = { more->file, text->function->line, row->verdict.status,
		                     row->form, row->size };
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		add_number_if(json, true, numbers[i]);
	add_number_if(json, row->calls_known, row->calls);
	add_number_if(json, more->timed, more->self);
	add_number_if(json, more->timed, more->total);
	add_function_lines(json, report, row, &report->files.items[more->file],
	                   text->function->line);
	text_add_char(json, ']');
}

static uint32_t xray_id_of(const struct function_text *text)
{
	struct span bodies = text->function->bodies;
	if (!bodies.count)
		return 0;
	return index_body(text->index, *index_function_body(text->index, bodies.first))->xray_id;
}

static void add_reasons(struct text *json, const struct report *report, struct member member)
{
	const struct explainer *explainer = &report->explainers[member.subject];
	SCOPED(reasons_free) struct reasons reasons = { 0 };
	struct error *err = reasons_explain(explainer, member.function, false, &reasons);
	if (err) // without evidence, only a damaged store can fail
		error_exit(err);
	const struct binary_entry *entry = explainer->subject->entry;
	char hash[SHA256_HEX_SIZE];
	hex_encode(entry->sha256.bytes, SHA256_SIZE, hash);
	VEC_EACH (reason, &reasons.list) {
		if (report->list->selection->subjects.count > 1)
			reason->text = arena_format(&reasons.arena, "In %s (%.8s): %s",
			                            binary_name(entry), hash, reason->text);
		json_add_comma(json);
		json_add_string(json, reason->text);
	}
}

// A header's function can be in hundreds of binaries, and a rolled-up template have thousands of
// instances. Those that have the row's status explain it, so they come first.
static void add_members_reasons(struct text *json, const struct report *report,
                                const struct listed_function *row)
{
	const struct function_list *list = report->list;
	uint32_t explained = 0;
	for (int decisive = 1; decisive >= 0; decisive--) {
		for (uint32_t i = 0; i < row->members.count && explained < MOST_EXPLAINED; i++) {
			struct member member = list->members.items[row->members.first + i];
			unsigned status =
			        list->verdicts[member.subject].functions[member.function].status;
			if ((status == row->verdict.status) != decisive)
				continue;
			add_reasons(json, report, member);
			explained++;
		}
	}
	if (explained < row->members.count)
		text_format(json, ",\"`sledmap why` explains the other %u.\"",
		            row->members.count - explained);
}

static void add_detail(struct text *json, const struct report *report,
                       const struct listed_function *row, const struct function_text *text)
{
	json_add_comma(json);
	text_add_char(json, '[');
	json_add_string(json, text->symbol);
	add_number_if(json, true, xray_id_of(text));
	add_number_if(json, !row->copies_unknown, row->copies);
	const char *evidence[4];
	text_add_char(json, ',');
	json_add_strings(json, evidence, evidence_names(row->verdict.evidence, evidence));
	text_add(json, ",[");
	add_members_reasons(json, report, row);
	text_add_char(json, ']');
	report_add_links(json, report, (size_t)(row - report->list->functions.items));
	text_add_char(json, ']');
}

void report_add_rows(struct text *functions, struct text *details, const struct report *report,
                     size_t block)
{
	const struct function_list *list = report->list;
	SCOPED(function_text_free) struct function_text text = { 0 };
	text_add_char(functions, '[');
	text_add_char(details, '[');
	size_t end = LESSER((block + 1) * BLOCK_ROWS, list->functions.count);
	for (size_t i = block * BLOCK_ROWS; i < end; i++) {
		const struct listed_function *row = &list->functions.items[i];
		function_list_describe(list, row, true, &text);
		add_function(functions, report, row, &report->rows[i], &text);
		add_detail(details, report, row, &text);
	}
	text_add_char(functions, ']');
	text_add_char(details, ']');
}
