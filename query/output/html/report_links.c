// What links the report's functions: who refers to each, and which go together.
#include "db/io/path.h"
#include "db/system/workers.h"
#include "db/tables/index_search.h"
#include "query/output/html/report.h"
#include "query/output/text/json_text.h"

// A function such as `free` has thousands. A group has all of its own, as each must be edited.
enum { MOST_REFERRERS = 30 };

static void find_groups(struct report *report)
{
	struct function_list never_ran = *report->list;
	never_ran.functions = (typeof(never_ran.functions)){ 0 };
	VEC_EACH (listed, &report->list->functions) {
		if (listed->verdict.status == STATUS_NEVER_RAN) {
			VEC_PUSH(&never_ran.functions, *listed);
			VEC_PUSH(&report->grouped_rows,
			         (uint32_t)(listed - report->list->functions.items));
		}
	}
	if (never_ran.functions.count)
		groups_find(&never_ran, &report->groups);
	vec_free(&never_ran.functions);
}

static void find_referrers_or_groups(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct report *report = context;
	if (task == 0)
		row_referrers_find(report->list, &report->referrers);
	else
		find_groups(report);
}

void report_gather_links(struct report *report)
{
	const struct function_list *list = report->list;
	for (uint32_t row = 0; row < list->functions.count; row++) {
		struct span members = list->functions.items[row].members;
		for (uint32_t i = 0; i < members.count; i++) {
			struct member member = list->members.items[members.first + i];
			map_put(&report->member_rows, map_key(member.subject, member.function),
			        row);
		}
	}
	function_list_find_reach(list); // now, as both tasks read it
	workers_run(2, find_referrers_or_groups, report);
}

// A function or a file that the report has goes by its number, and any other by its name.
static void add_referrer(struct text *json, const struct report *report,
                         const struct referrer *referrer)
{
	const struct selection *selection = report->list->selection;
	SCOPED(text_free) struct text scratch = { 0 };
	json_add_comma(json);
	text_add_char(json, '[');
	json_add_string(json, referrer_kind_name(referrer->kind));
	text_add_char(json, ',');
	uint32_t row =
	        map_get(&report->member_rows, map_key(referrer->subject, referrer->function));
	if (row != NONE) {
		text_add_decimal(json, row);
	} else if (referrer->function != NONE) {
		json_add_string(json, explainer_short_name(&report->explainers[referrer->subject],
		                                           referrer->function));
	} else {
		referrer_add_name(selection, referrer, &scratch);
		json_add_string(json, text_string(&scratch));
	}
	const struct index *index = selection->subjects.items[referrer->subject].index;
	const char *path = filter_map_path(report->list->filter,
	                                   index_file_path(index, referrer->place.file), &scratch);
	path = mapped_paths_label(&selection->identities.mapped, index, referrer->place.file, path,
	                          &scratch);
	uint32_t file = path ? map_get(&report->file_numbers, hash_string(path)) : 0;
	text_add_char(json, ',');
	if (file != NONE)
		text_add_decimal(json, file);
	else
		json_add_string(json, path_name(path));
	text_format(json, ",%u]", referrer->place.line);
}

static void add_referrers(struct text *json, const struct report *report,
                          const struct referrer *all, struct span span)
{
	text_add(json, ",[");
	for (uint32_t i = 0; i < span.count; i++)
		add_referrer(json, report, &all[span.first + i]);
	text_add_char(json, ']');
}

void report_add_links(struct text *json, const struct report *report, size_t row)
{
	const struct function_list *list = report->list;
	const uint32_t *first = &report->referrers.first.items[row];
	uint32_t count = first[1] - first[0];
	text_add_char(json, ',');
	json_add_string(json, reach_name(reach_of_row(list, &list->functions.items[row])));
	add_referrers(json, report, report->referrers.all.items,
	              (struct span){ *first, LESSER(count, MOST_REFERRERS) });
	text_format(json, ",%u", count);
}

static void add_group(struct text *json, const struct report *report, const struct group *group)
{
	const struct groups *groups = &report->groups;
	json_add_comma(json);
	text_format(json, "[%ju,%u,", (uintmax_t)group->size, group->lines);
	json_add_string(json, reach_name(group->reach));
	text_add(json, ",[");
	for (uint32_t i = 0; i < group->rows.count; i++) {
		json_add_comma(json);
		text_add_decimal(
		        json,
		        report->grouped_rows.items[groups->rows.items[group->rows.first + i]]);
	}
	text_add(json, "],[");
	for (uint32_t i = 0; i < group->objects.count; i++) {
		struct group_object object = groups->objects.items[group->objects.first + i];
		SCOPED(text_free) struct text name = { 0 };
		data_object_add_name(report->list->selection->subjects.items[object.subject].index,
		                     object.object, &name);
		json_add_comma(json);
		json_add_string(json, text_string(&name));
	}
	text_add_char(json, ']');
	add_referrers(json, report, groups->referrers.items, group->referrers);
	text_add_char(json, ']');
}

void report_add_groups(struct text *json, const struct report *report)
{
	text_add_char(json, '[');
	VEC_EACH (group, &report->groups.groups)
		add_group(json, report, group);
	text_add_char(json, ']');
}
