#include "db/base/note.h"
#include "db/tables/index_search.h"
#include "query/analysis/lines/line_list.h"
#include "query/analysis/lists/foreign_folds.h"
#include "query/analysis/lists/joining.h"
#include "query/analysis/profile/profile_totals.h"
#include "query/analysis/selection/function_match.h"
#include "query/cli/command.h"
#include "query/commands/why/answers.h"
#include "query/commands/why/joined_reasons.h"
#include "query/commands/why/why_between.h"

enum { MOST_GLANCES = 8 }; // each opens the runs anew

struct why_query {
	struct context *context;
	uint32_t line; // of a FILE:LINE that matched, or 0
	struct selection selection;
	struct function_list matches; // only its members, and which of them are one function
	struct verdicts *verdicts;    // for each subject; opened once it is needed
	struct bitmap whole;          // the subjects whose verdicts hold for all their code
	struct explainer *explainers; // for each subject that has a match
	struct reach_map reach;       // once a function that did not run needs it
	struct foreign_folds folds;   // likewise
	struct error *unselected;     // why no binary is selected, or NULL
	struct answers answers;
};

// Keeps the project's own functions if there are any, and tells whether there were.
static bool prefer_own(const struct filter *filter, const struct index *index, vec_u32 *functions)
{
	size_t kept = 0;
	VEC_EACH (function, functions)
		if (!(filter_hides(filter, index_function(index, *function)->flags) &
		      FUNCTION_FOREIGN))
			functions->items[kept++] = *function;
	if (kept)
		functions->count = kept;
	return kept;
}

static struct error *open_whole_verdicts(struct why_query *query, uint32_t row)
{
	if (bitmap_has(&query->whole, row))
		return NULL;
	bitmap_add(&query->whole, row);
	verdicts_free(&query->verdicts[row]);
	return verdicts_open(&query->selection, &query->selection.subjects.items[row],
	                     &query->verdicts[row]);
}

// Most questions are about a function that ran, which a little of each run is enough to show.
static struct error *open_verdicts(struct why_query *query, uint32_t row, const vec_u32 *functions)
{
	const struct selection *selection = &query->selection;
	const struct subject *subject = &selection->subjects.items[row];
	bool settled = false;
	if (query->matches.members.count < MOST_GLANCES)
		TRY(sightings_glance(selection, subject, functions, &query->verdicts[row].sightings,
		                     &settled));
	return settled ? NULL : open_whole_verdicts(query, row);
}

static struct error *find_matches(struct why_query *query, const char *pattern)
{
	const struct selection *selection = &query->selection;
	SCOPED(vec_free) vec_u32 functions = { 0 };
	unsigned best = 0;
	for (uint32_t i = 0; i < selection->subjects.count; i++) {
		const struct subject *subject = &selection->subjects.items[i];
		unsigned rank = 2U * functions_matching(subject->index, pattern, &functions);
		rank += prefer_own(&query->context->filter, subject->index, &functions);
		if (!functions.count || rank < best)
			continue;
		if (rank > best)
			query->matches.members.count = 0;
		best = rank;
		TRY(open_verdicts(query, i, &functions));
		explainer_init(&query->explainers[i], selection, subject, &query->verdicts[i],
		               &query->context->filter);
		VEC_EACH (function, &functions)
			VEC_PUSH(&query->matches.members, (struct member){ i, *function });
	}
	return NULL;
}

static int compare_members(const void *left, const void *right)
{
	const struct member *one = left, *other = right;
	return COMPARE(map_key(one->subject, one->function),
	               map_key(other->subject, other->function));
}

static int compare_first_members(const void *left, const void *right, void *members)
{
	const struct listed_function *one = left, *other = right;
	return compare_members((struct member *)members + one->members.first,
	                       (struct member *)members + other->members.first);
}

// Joins them as every list does, and keeps the order of the binaries.
static void join_matches(struct function_list *matches)
{
	function_list_join(matches);
	VEC_EACH (function, &matches->functions)
		qsort(matches->members.items + function->members.first, function->members.count,
		      sizeof(struct member), compare_members);
	qsort_r(matches->functions.items, matches->functions.count, sizeof(struct listed_function),
	        compare_first_members, matches->members.items);
}

// Code that ran in any selected binary may lead to a function.
static struct error *find_reach(struct why_query *query)
{
	const struct selection *selection = &query->selection;
	if (query->reach.arrivals)
		return NULL;
	for (uint32_t i = 0; i < selection->subjects.count; i++) {
		TRY(open_whole_verdicts(query, i));
		query->explainers[i].reach = &query->reach;
	}
	reach_map_build(selection, query->verdicts, &query->reach);
	return NULL;
}

// Of a function in several binaries, the best reach counts.
static struct error *add_reach(struct why_query *query, const struct member *matches, size_t count,
                               struct answer *answer, struct member *best)
{
	*best = *matches;
	if (answer->verdict->status == STATUS_RAN) {
		const struct index *index = query->explainers[matches->subject].index;
		answer->reach = index_has_table(index, INDEX_XREFS) ? REACH_CALLED : REACH_UNKNOWN;
		return NULL;
	}
	TRY(find_reach(query));
	answer->reach = REACH_COUNT;
	for (size_t i = 0; i < count; i++) {
		struct member member = matches[i];
		struct verdict verdict =
		        verdict_of(&query->verdicts[member.subject], member.function);
		if (reach_of(&query->reach, member.subject, member.function, verdict) ==
		    REACH_UNPROVED)
			reach_map_prove_one(&query->reach, query->verdicts, member.subject,
			                    member.function);
		enum reach reach =
		        reach_of(&query->reach, member.subject, member.function, verdict);
		*best = reach < answer->reach ? member : *best;
		answer->reach = LESSER(answer->reach, reach);
	}
	reasons_explain_reach(&query->explainers[best->subject], best->function, answer->reasons);
	answer->reach_reason = answer->reasons->list.items[--answer->reasons->list.count];
	return NULL;
}

static struct verdict judge_matches(struct why_query *query, const struct member *matches,
                                    size_t count)
{
	struct verdict verdict = { STATUS_NEVER_RAN };
	for (size_t i = 0; i < count; i++) {
		struct verdicts *verdicts = &query->verdicts[matches[i].subject];
		verdicts_prepare_one(verdicts, matches[i].function);
		verdict = verdict_join(verdict, verdict_of(verdicts, matches[i].function));
	}
	return verdict;
}

static struct error *heed_other_binaries(struct why_query *query, const struct member *matches,
                                         size_t count)
{
	for (uint32_t row = 0; !query->folds.verdicts && row < query->selection.subjects.count;
	     row++)
		TRY(open_whole_verdicts(query, row));
	query->folds.selection = &query->selection;
	query->folds.verdicts = query->verdicts;
	judge_matches(query, matches, count); // they may have been opened anew
	foreign_folds_heed(&query->folds, matches, count);
	return NULL;
}

// That the function ran says nothing of the line that was asked for.
static struct error *note_line(struct why_query *query, const struct member *matches, size_t count)
{
	struct verdict verdict = { STATUS_NEVER_RAN };
	bool has_code = false;
	for (const struct member *match = matches; match < matches + count; match++) {
		TRY(open_whole_verdicts(query, match->subject));
		has_code |= line_join_verdict(&query->verdicts[match->subject], match->function,
		                              query->line, &verdict);
	}
	output_flush(&query->context->output);
	if (has_code)
		note("line %u itself: %s", query->line, status_name(verdict.status));
	else
		note("line %u has no code of this function", query->line);
	return NULL;
}

// Answers for one function, which `count` matches stand for.
static struct error *answer_function(struct why_query *query, const struct member *matches,
                                     size_t count)
{
	const struct filter *filter = &query->context->filter;
	const struct index *index = query->explainers[matches->subject].index;
	const struct function *function = index_function(index, matches->function);
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text path = { 0 };
	SCOPED(reasons_free) struct reasons reasons = { 0 };
	index_add_function_name(index, matches->function, &name);
	struct verdict verdict = { STATUS_NEVER_RAN };
	struct answer answer = { .name = text_string(&name),
		                 .symbol = index_string(index, function->symbol),
		                 .path = filter_map_path(
		                         filter, index_file_path(index, function->file), &path),
		                 .line = function->line,
		                 .verdict = &verdict,
		                 .reasons = &reasons };
	if (!filter_passes(filter, answer.name, answer.symbol, answer.path))
		return NULL;
	verdict = judge_matches(query, matches, count);
	if (verdict.status >= STATUS_NOT_SEEN && query->selection.subjects.count > 1) {
		TRY(heed_other_binaries(query, matches, count));
		verdict = judge_matches(query, matches, count);
	}
	if (filter->statuses && !(filter->statuses >> verdict.status & 1))
		return NULL;
	struct joined_function joined = { query->explainers, matches, count,
		                          .status = verdict.status };
	TRY(add_reach(query, matches, count, &answer, &joined.best_reached));
	if (filter->reaches && !(filter->reaches >> answer.reach & 1))
		return NULL;
	if (count == 1 && query->selection.subjects.count > 1)
		answer.binary = binary_name(query->explainers[matches->subject].subject->entry);
	TRY(joined_reasons_add(&joined, !query->answers.rows, &reasons));
	answers_print(&query->answers, &answer);
	bool asks_for_line = query->line && query->line != answer.line;
	return asks_for_line && !query->answers.rows && verdict.status == STATUS_RAN
	               ? note_line(query, matches, count)
	               : NULL;
}

static void answer_profiled(struct why_query *query, const struct profile *profile, uint32_t row,
                            const struct function_totals *totals)
{
	const struct profile_function *function = &profile->functions.items[row];
	SCOPED(reasons_free) struct reasons reasons = { 0 };
	reasons_explain_profiled(profile, row, totals, &reasons);
	struct verdict verdict = { STATUS_RAN, profile->measure.traced ? MARK_XRAY : MARK_PERF };
	answers_print(&query->answers, &(struct answer){ function->name, function->symbol,
	                                                 profile_function_path(function),
	                                                 profile_function_line(function), &verdict,
	                                                 &reasons, .reach = REACH_UNKNOWN });
}

// Answers for the functions that only the selected profiles name, even those of no binary.
static struct error *answer_from_profile(struct why_query *query, const char *pattern)
{
	SCOPED(selection_close) struct selection selection = { 0 };
	SCOPED(profile_free) struct profile profile = { 0 };
	TRY(context_select_runs(query->context, 1, &selection));
	TRY(profile_build(&selection, &(struct profile_options){ 0 }, &profile));
	SCOPED(free_pointer) bool *matched = xcalloc(profile.functions.count, sizeof *matched);
	profile_flag_matches(&profile, pattern, matched);
	SCOPED(profile_totals_free) struct profile_totals totals = { 0 };
	profile_totals_compute(&profile, &totals);
	for (uint32_t row = 0; row < profile.functions.count && answers_have_room(&query->answers);
	     row++) {
		if (!matched[row] || !totals.functions[row].kinds)
			continue;
		TRY(answers_begin(&query->answers));
		answer_profiled(query, &profile, row, &totals.functions[row]);
	}
	return NULL;
}

static struct error *answer_all(struct why_query *query, const char *pattern)
{
	if (!query->unselected) {
		TRY(answers_begin(&query->answers));
		TRY(find_matches(query, pattern));
	}
	if (!query->matches.members.count) {
		TRY(answer_from_profile(query, pattern));
		if (query->answers.count)
			return NULL;
		struct error *unselected = query->unselected;
		query->unselected = NULL;
		TRY(unselected);
		SCOPED(reasons_free) struct reasons reasons = { 0 };
		TRY(reasons_explain_absence(&query->selection, pattern, &reasons));
		answers_print(&query->answers,
		              &(struct answer){ .name = pattern, .reasons = &reasons });
		return NULL;
	}
	query->line = line_of_pattern(pattern);
	join_matches(&query->matches);
	VEC_EACH (function, &query->matches.functions)
		if (answers_have_room(&query->answers))
			TRY(answer_function(query,
			                    query->matches.members.items + function->members.first,
			                    function->members.count));
	return NULL;
}

static void why_query_free(struct why_query *query)
{
	for (size_t i = 0; query->verdicts && i < query->selection.subjects.count; i++) {
		explainer_free(&query->explainers[i]);
		verdicts_free(&query->verdicts[i]);
	}
	error_free(query->unselected);
	reach_map_free(&query->reach);
	foreign_folds_free(&query->folds);
	free(query->explainers);
	free(query->verdicts);
	bitmap_free(&query->whole);
	function_list_free(&query->matches);
	selection_close(&query->selection);
}

static struct error *run_why(struct context *context)
{
	if (option_given(&context->arguments, "between"))
		return why_between(context);
	SCOPED(why_query_free)
	struct why_query query = { .context = context,
		                   .answers = { &context->output,
		                                option_given(&context->arguments, "verbose") } };
	// Without a binary, a profile can still answer for the names in it.
	query.unselected = context_select(context, 1, &query.selection);
	query.matches = (struct function_list){ &query.selection, &context->filter };
	query.verdicts = xcalloc(query.selection.subjects.count, sizeof *query.verdicts);
	query.whole = bitmap_new(query.selection.subjects.count);
	query.explainers = xcalloc(query.selection.subjects.count, sizeof *query.explainers);
	if (output_is(&context->output, "table") && context->output.sort)
		return error_hint(
		        error_new(ERR_USAGE, "--sort orders rows, and this answer is prose"),
		        "Add --format json, jsonl or csv.");
	struct error *err = answer_all(&query, context->arguments.operands.items[0]);
	if (query.answers.rows)
		rows_end(query.answers.rows, NULL);
	return err;
}

static const struct option_spec options[] = {
	{ "between", NULL,
	  "Take two functions, CALLER and CALLEE, and show the chains of hidden frames that lead from one to the other" },
	{ "verbose", NULL, "Give every reason, and not only the one that matters most" },
	{ 0 },
};

const struct command command_why = {
	.name = "why",
	.operands = "FUNCTION [BINARY...]",
	.summary = "Explain why a function is, or is not, in the trace",
	.description =
	        "Says what became of a function, with the evidence and the remedy: it was "
	        "inlined, leaves by a tail call, was folded, has no sled, was not called, was "
	        "filtered out, or is not in the binary. For one that did appear it gives its "
	        "calls, samples and callers.\n\n"
	        "A FUNCTION is a symbol, a name with or without scope and parameters, FILE:LINE, "
	        "id:XRAY_ID, or failing those a glob. Each match gets an answer.",
	.examples = "sledmap why parse_header\n"
	            "sledmap why src/parse.c:120 build/app --format json\n"
	            "# The trace shows main calling crc32, but the source does not\n"
	            "sledmap why --between main crc32",
	.options = options,
	.shared = TAKES_QUERY | TAKES_REACH,
	.least_operands = 1,
	.run = run_why,
};
