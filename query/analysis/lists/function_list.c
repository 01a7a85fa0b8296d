#include "query/analysis/lists/function_list.h"

#include "db/names/symbol_name.h"
#include "db/system/workers.h"
#include "db/tables/excluded_lines.h"
#include "db/tables/index_search.h"
#include "query/analysis/lists/foreign_folds.h"
#include "query/analysis/lists/joining.h"

enum { ROWS_PER_TASK = 1024 };

const char *form_name(enum form form)
{
	static const char *const names[] = { "discarded", "body", "inlined-away", "body+inlined" };
	return names[form];
}

static enum form form_of(const struct function *function)
{
	if (function->bodies.count)
		return function->copies.count ? FORM_BODY_AND_INLINED : FORM_BODY;
	return function->copies.count || (function->flags & FUNCTION_INLINED) ? FORM_INLINED_AWAY
	                                                                      : FORM_DISCARDED;
}

// A thunk or a deleting destructor enters the function's own body, which counts that call.
static bool passes_call_on(const struct index *index, uint32_t row)
{
	const struct body *body = index_body(index, row);
	if (!(body->flags & BODY_CLONE) || row >= index_body_code_count(index))
		return false;
	struct span calls = index_body_code(index, row)->calls;
	for (uint32_t i = 0; i < calls.count; i++) {
		uint32_t callee = index_call(index, calls.first + i)->callee;
		if (callee != NONE && callee != row &&
		    index_body(index, callee)->function == body->function &&
		    (index_body(index, callee)->flags & BODY_ENTRY_SLED))
			return true;
	}
	return false;
}

// Adds one member's facts to its row, and returns the size of its bodies.
static uint64_t add_member(const struct function_list *list, struct member member,
                           struct listed_function *row)
{
	const struct index *index = function_list_index(list, member);
	const struct verdicts *verdicts = &list->verdicts[member.subject];
	const struct function *function = index_function(index, member.function);
	row->verdict = verdict_join(row->verdict, verdicts->functions[member.function]);
	row->form |= (uint8_t)form_of(function);
	// It is the toolchain's only if every binary says so. Not each can tell a test or a
	// dependency.
	row->owner_flags &= function->flags | FUNCTION_DEPENDENCY | FUNCTION_TEST;
	row->owner_flags |= function->flags & (FUNCTION_DEPENDENCY | FUNCTION_TEST);
	row->toolchain = row->owner_flags & FUNCTION_TOOLCHAIN;
	row->copies_unknown |= (function->flags & FUNCTION_COPIES_UNKNOWN) != 0;
	row->copies += function->copies.count;
	uint64_t size = 0;
	for (uint32_t i = 0; i < function->bodies.count; i++) {
		uint32_t number = *index_function_body(index, function->bodies.first + i);
		const struct body *body = index_body(index, number);
		size += body->size;
		if (!body->xray_id)
			continue;
		row->instrumented = true;
		row->sleds_fired |= (verdicts->sightings.bodies[number] &
		                     (MARK_XRAY | MARK_PROBE | MARK_MAYBE)) != 0;
		row->calls_known |=
		        verdicts->sightings.calls_counted && (body->flags & BODY_ENTRY_SLED);
		if (!passes_call_on(index, number))
			row->calls += verdicts->sightings.calls[number];
	}
	return size;
}

static void complete_row(const struct function_list *list, struct listed_function *row)
{
	row->verdict = (struct verdict){ STATUS_NEVER_RAN };
	row->owner_flags = FUNCTION_TOOLCHAIN | FUNCTION_ARTIFICIAL;
	const struct member *members = &list->members.items[row->members.first];
	uint64_t size = 0;
	// Members with bodies come first, binary by binary.
	for (uint32_t i = 0; i < row->members.count; i++) {
		if (i && members[i].subject != members[i - 1].subject)
			size = 0;
		size += add_member(list, members[i], row);
		row->size = GREATER(row->size, size);
	}
}

struct listed_function function_list_row_of(const struct function_list *list, struct span members)
{
	struct listed_function row = { .members = members };
	complete_row(list, &row);
	return row;
}

const struct reach_map *function_list_find_reach(const struct function_list *list)
{
	if (!list->reach->arrivals) {
		reach_map_build(list->selection, list->verdicts, list->reach);
		reach_map_prove(list->reach);
	}
	return list->reach;
}

enum reach reach_of_row(const struct function_list *list, const struct listed_function *row)
{
	enum reach best = REACH_UNREACHABLE;
	for (uint32_t i = 0; i < row->members.count; i++) {
		struct member member = list->members.items[row->members.first + i];
		enum reach reach =
		        reach_of(list->reach, member.subject, member.function,
		                 list->verdicts[member.subject].functions[member.function]);
		best = LESSER(best, reach);
	}
	return best;
}

// Filtering

enum fate { FATE_DROPPED, FATE_ELSEWHERE, FATE_IGNORED, FATE_EXCLUDED, FATE_HIDDEN, FATE_LISTED };

struct sifting {
	struct function_list *list;
	function_test *belongs;
	uint8_t *fates;
};

static bool is_excluded(const struct function_list *list, const struct listed_function *row)
{
	struct member member = list->members.items[row->members.first];
	const struct function *function =
	        index_function(function_list_index(list, member), member.function);
	return index_line_is_excluded(function_list_index(list, member), function->file,
	                              function->line);
}

static bool lacks_only_file(const struct filter *filter, const struct function_text *text)
{
	struct filter wider = *filter;
	wider.files.count = 0;
	return filter->files.count && filter_passes(&wider, text->name, text->symbol, text->path) &&
	       !filter_ignores(filter, text->name, text->symbol, text->path);
}

static enum fate fate_of(const struct sifting *sifting, const struct listed_function *row,
                         struct function_text *text)
{
	const struct filter *filter = sifting->list->filter;
	if ((sifting->belongs && !sifting->belongs(row)) ||
	    (filter->instrumented && !row->instrumented) ||
	    (filter->reaches && !(filter->reaches >> reach_of_row(sifting->list, row) & 1)))
		return FATE_DROPPED;
	bool hidden = filter_hides(filter, row->owner_flags),
	     needs_names = filter_needs_names(filter);
	if (needs_names || filter->files.count || filter->ignored_files.count) {
		function_list_describe(sifting->list, row, needs_names, text);
		if (!filter_passes(filter, text->name, text->symbol, text->path))
			return !hidden && lacks_only_file(filter, text) ? FATE_ELSEWHERE
			                                                : FATE_DROPPED;
		if (!hidden && filter_ignores(filter, text->name, text->symbol, text->path))
			return FATE_IGNORED;
	}
	if (!hidden && !filter->all && is_excluded(sifting->list, row))
		return FATE_EXCLUDED;
	return hidden ? FATE_HIDDEN : FATE_LISTED;
}

static void sift_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	const struct sifting *sifting = context;
	struct function_list *list = sifting->list;
	SCOPED(function_text_free) struct function_text text = { 0 };
	for (size_t i = task * ROWS_PER_TASK;
	     i < LESSER((task + 1) * ROWS_PER_TASK, list->functions.count); i++) {
		complete_row(list, &list->functions.items[i]);
		sifting->fates[i] = (uint8_t)fate_of(sifting, &list->functions.items[i], &text);
	}
}

static void sift_rows(struct function_list *list, function_test *belongs)
{
	SCOPED(free_pointer) uint8_t *fates = xcalloc(list->functions.count, 1);
	workers_run(list->functions.count / ROWS_PER_TASK + 1, sift_task,
	            &(struct sifting){ list, belongs, fates });
	size_t kept = 0;
	for (size_t i = 0; i < list->functions.count; i++) {
		unsigned status = list->functions.items[i].verdict.status;
		list->without_source += fates[i] == FATE_LISTED &&
		                        list->functions.items[i].verdict.doubt == DOUBT_NO_SOURCE;
		list->totals[status] += fates[i] == FATE_LISTED;
		if (list->filter->statuses && !(list->filter->statuses >> status & 1))
			continue;
		list->hidden[status] += fates[i] == FATE_HIDDEN;
		if (fates[i] == FATE_EXCLUDED)
			VEC_PUSH(&list->excluded, list->functions.items[i]);
		if (fates[i] == FATE_ELSEWHERE)
			VEC_PUSH(&list->elsewhere, list->functions.items[i]);
		uint32_t hidden_as =
		        fates[i] == FATE_HIDDEN
		                ? filter_hides(list->filter, list->functions.items[i].owner_flags)
		                : 0;
		list->hidden_dependencies += hidden_as == FUNCTION_DEPENDENCY;
		list->hidden_tests += hidden_as == FUNCTION_TEST;
		list->ignored += fates[i] == FATE_IGNORED;
		if (fates[i] == FATE_LISTED)
			list->functions.items[kept++] = list->functions.items[i];
	}
	list->functions.count = kept;
}

// Ordering

struct placed_row {
	const char *path;
	uint32_t line, row;
	struct member member;
};

static int compare_places(const void *left, const void *right)
{
	const struct placed_row *one = left, *other = right;
	int order = one->path == other->path ? 0
	            : !one->path             ? 1
	            : !other->path           ? -1
	                                     : strcmp(one->path, other->path);
	if (order || one->line != other->line)
		return order ? order : COMPARE(one->line, other->line);
	return COMPARE(map_key(one->member.subject, one->member.function),
	               map_key(other->member.subject, other->member.function));
}

static void order_rows(struct function_list *list)
{
	size_t count = list->functions.count;
	SCOPED(free_pointer) struct placed_row *places = xcalloc(count, sizeof *places);
	for (uint32_t i = 0; i < count; i++) {
		struct member member = list->members.items[list->functions.items[i].members.first];
		const struct function *function =
		        index_function(function_list_index(list, member), member.function);
		places[i] = (struct placed_row){ index_file_path(function_list_index(list, member),
			                                         function->file),
			                         function->line, i, member };
	}
	qsort(places, count, sizeof *places, compare_places);
	struct listed_function *ordered = xcalloc(count, sizeof *ordered);
	for (size_t i = 0; i < count; i++)
		ordered[i] = list->functions.items[places[i].row];
	free(list->functions.items);
	list->functions.items = ordered;
	list->functions.capacity = count;
}

// A label that may be data is a function only once it is seen to run.
static bool is_function(const struct index *index, const struct verdicts *verdicts, uint32_t row)
{
	struct span bodies = index_function(index, row)->bodies;
	return bodies.count != 1 || verdicts->functions[row].status == STATUS_RAN ||
	       !(index_body(index, *index_function_body(index, bodies.first))->flags &
	         BODY_MAYBE_DATA);
}

// Each of the two searches the source, and neither needs the other's answer.
enum { TASK_JUDGE, TASK_REACH };

static void search_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct function_list *list = context;
	if (task == TASK_REACH)
		function_list_find_reach(list);
	else
		for (size_t i = 0; i < list->selection->subjects.count; i++)
			verdicts_judge_all(&list->verdicts[i]);
}

static struct error *build_list(const struct selection *selection, const struct filter *filter,
                                function_test *belongs, bool with_reach, struct function_list *list)
{
	*list = (struct function_list){ .selection = selection, .filter = filter };
	TRY(selection_need_binaries(selection));
	list->verdicts = xcalloc(selection->subjects.count, sizeof *list->verdicts);
	list->reach = xcalloc(1, sizeof *list->reach);
	for (size_t i = 0; i < selection->subjects.count; i++)
		TRY(verdicts_open(selection, &selection->subjects.items[i], &list->verdicts[i]));
	workers_run(with_reach || filter->reaches ? TASK_REACH + 1 : TASK_JUDGE + 1, search_task,
	            list);
	for (uint32_t i = 0; i < selection->subjects.count; i++) {
		const struct subject *subject = &selection->subjects.items[i];
		uint32_t count = index_function_count(subject->index);
		VEC_RESERVE(&list->members, count);
		for (uint32_t function = 0; function < count; function++)
			if (is_function(subject->index, &list->verdicts[i], function))
				VEC_PUSH(&list->members, (struct member){ i, function });
	}
	function_list_join(list);
	SCOPED(foreign_folds_free) struct foreign_folds folds = { selection, list->verdicts };
	VEC_EACH (row, &list->functions)
		foreign_folds_heed(&folds, list->members.items + row->members.first,
		                   row->members.count);
	sift_rows(list, belongs);
	order_rows(list);
	return NULL;
}

struct error *function_list_build(const struct selection *selection, const struct filter *filter,
                                  struct function_list *list)
{
	return build_list(selection, filter, NULL, false, list);
}

struct error *function_list_build_with_reach(const struct selection *selection,
                                             const struct filter *filter,
                                             struct function_list *list)
{
	return build_list(selection, filter, NULL, true, list);
}

struct error *function_list_build_where(const struct selection *selection,
                                        const struct filter *filter, function_test *belongs,
                                        struct function_list *list)
{
	return build_list(selection, filter, belongs, false, list);
}

void function_list_free(struct function_list *list)
{
	for (size_t i = 0; list->verdicts && i < list->selection->subjects.count; i++)
		verdicts_free(&list->verdicts[i]);
	free(list->verdicts);
	if (list->reach)
		reach_map_free(list->reach);
	free(list->reach);
	vec_free(&list->excluded);
	vec_free(&list->elsewhere);
	vec_free(&list->members);
	vec_free(&list->functions);
	*list = (struct function_list){ 0 };
}

// Describing

// A template's name stands for all its instances, so their arguments go.
static void roll_up_name(struct text *name)
{
	SCOPED(text_free) struct text bare = { 0 };
	SCOPED(text_free) struct text plain = { 0 };
	name_add_bare(&bare, text_string(name));
	name_add_without_arguments(&plain, text_string(&bare));
	if (plain.length == bare.length)
		return;
	text_truncate(name, 0);
	text_add(name, text_string(&plain));
}

void function_list_describe(const struct function_list *list, const struct listed_function *row,
                            bool with_name, struct function_text *text)
{
	struct member member = list->members.items[row->members.first];
	text->index = function_list_index(list, member);
	text->function = index_function(text->index, member.function);
	text->symbol = index_string(text->index, text->function->symbol);
	text->path =
	        filter_map_path(list->filter, index_file_path(text->index, text->function->file),
	                        &text->path_buffer);
	text->name = NULL;
	if (!with_name)
		return;
	text_truncate(&text->name_buffer, 0);
	index_add_function_name(text->index, member.function, &text->name_buffer);
	if (list->filter->rollup)
		roll_up_name(&text->name_buffer);
	text->name = text_string(&text->name_buffer);
}

void function_text_free(struct function_text *text)
{
	text_free(&text->name_buffer);
	text_free(&text->path_buffer);
}
