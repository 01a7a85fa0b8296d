#include "db/base/note.h"
#include "db/tables/index_search.h"
#include "query/analysis/selection/function_match.h"
#include "query/analysis/selection/identity.h"
#include "query/cli/command.h"
#include "query/cli/function_rows.h"
#include "query/commands/ask/why_between.h"
#include "query/output/text/terminal.h"
#include "query/output/text/units.h"
#include "query/output/why/reasons_text.h"

enum { WIDEST_PROSE = 100 };

static const struct column columns[] = {
	{ "name", COL_TEXT },    { "symbol", COL_TEXT },
	{ "file", COL_PATH },    { "line", COL_ORDINAL },
	{ "status", COL_WORD },  { "evidence", COL_LIST },
	{ "reasons", COL_JSON }, { 0 },
};

// A function of one binary that the operand names.
struct match {
	struct member member;
	uint32_t leader; // the first match that is the same function in another binary, or itself
};

struct why_query {
	struct context *context;
	struct selection selection;
	VEC(struct match) matches;
	struct verdicts *verdicts;    // for each subject; opened if it has a match
	struct explainer *explainers; // likewise
	struct rows *rows;            // NULL for prose
	uint64_t answered;
};

struct answer {
	const char *name, *symbol, *path;
	uint32_t line;
	const struct verdict *verdict; // NULL if there is no such function
	const struct reasons *reasons;
};

static void print_prose(struct why_query *query, const struct answer *answer)
{
	struct output *output = &query->context->output;
	bool colour = stream_has_colour(output->stream);
	SCOPED(text_free) struct text out = { 0 };
	SCOPED(text_free) struct text scratch = { 0 };
	text_add(&out, query->answered ? "\n" : "");
	text_add_visible(&scratch, answer->name, strlen(answer->name));
	text_add_coloured(&out, colour ? "1" : NULL, scratch.data, scratch.length);
	if (answer->path) {
		const char *location =
		        location_text(&scratch, path_for_display(answer->path), answer->line);
		text_add(&out, "  ");
		text_add_visible(&out, location, strlen(location));
	}
	if (answer->verdict) {
		const char *status = status_name(answer->verdict->status);
		text_add(&out, "  ");
		text_add_coloured(&out, colour ? word_colour(status) : NULL, status,
		                  strlen(status));
	}
	text_add_char(&out, '\n');
	size_t width = terminal_width(output->stream);
	reasons_add_prose(&out, answer->reasons, LESSER(width, WIDEST_PROSE), colour);
	output_drain(output, &out);
}

static void print_answer(struct why_query *query, const struct answer *answer)
{
	if (!query->rows) {
		print_prose(query, answer);
	} else {
		SCOPED(text_free) struct text reasons = { 0 };
		reasons_add_json(&reasons, answer->reasons);
		const struct verdict *verdict = answer->verdict;
		const char *evidence[4];
		rows_add(query->rows,
		         (struct cell[]){
		                 cell_text(answer->name),
		                 cell_text(answer->symbol),
		                 cell_text(answer->path),
		                 cell_nonzero(answer->line),
		                 cell_text(verdict ? status_name(verdict->status) : NULL),
		                 cell_list(evidence, evidence_names(verdict ? verdict->evidence : 0,
		                                                    evidence)),
		                 cell_text(reasons.data),
		         });
	}
	query->answered++;
}

static struct error *find_matches(struct why_query *query, const char *pattern)
{
	const struct selection *selection = &query->selection;
	SCOPED(vec_free) vec_u32 functions = { 0 };
	SCOPED(map_free) struct map leaders = { 0 };
	SCOPED(text_free) struct text scratch = { 0 };
	for (uint32_t i = 0; i < selection->subjects.count; i++) {
		const struct subject *subject = &selection->subjects.items[i];
		functions_matching(subject->index, pattern, &functions);
		if (!functions.count)
			continue;
		TRY(verdicts_open(selection, subject, &query->verdicts[i]));
		explainer_init(&query->explainers[i], selection, subject, &query->verdicts[i],
		               &query->context->filter);
		VEC_EACH (function, &functions) {
			uint32_t leader = (uint32_t)query->matches.count;
			if (selection->subjects.count > 1)
				leader = map_intern(&leaders,
				                    identity_of_function(&selection->identities,
				                                         subject->index, *function,
				                                         &scratch),
				                    leader);
			VEC_PUSH(&query->matches, (struct match){ { i, *function }, leader });
		}
	}
	return NULL;
}

static int compare_matches(const void *left, const void *right)
{
	const struct match *one = left, *other = right;
	return one->leader != other->leader
	               ? COMPARE(one->leader, other->leader)
	               : COMPARE(map_key(one->member.subject, one->member.function),
	                         map_key(other->member.subject, other->member.function));
}

static struct error *add_reasons(struct why_query *query, struct member member, bool name_binary,
                                 struct reasons *reasons)
{
	const struct explainer *explainer = &query->explainers[member.subject];
	size_t first = reasons->list.count;
	TRY(reasons_explain(explainer, member.function, true, reasons));
	for (size_t i = first; name_binary && i < reasons->list.count; i++) {
		const struct binary_entry *entry = explainer->subject->entry;
		struct reason *reason = &reasons->list.items[i];
		char hash[SHA256_HEX_SIZE];
		hex_encode(entry->sha256.bytes, SHA256_SIZE, hash);
		reason->text = arena_format(&reasons->arena, "In %s (%.8s): %s", binary_name(entry),
		                            hash, reason->text);
	}
	return NULL;
}

// Answers for one function, which `count` matches stand for.
static struct error *answer_function(struct why_query *query, const struct match *matches,
                                     size_t count)
{
	const struct filter *filter = &query->context->filter;
	const struct index *index = query->explainers[matches->member.subject].index;
	const struct function *function = index_function(index, matches->member.function);
	SCOPED(text_free) struct text name = { 0 };
	SCOPED(text_free) struct text path = { 0 };
	SCOPED(reasons_free) struct reasons reasons = { 0 };
	index_add_function_name(index, matches->member.function, &name);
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
	for (size_t i = 0; i < count; i++)
		verdict = verdict_join(verdict,
		                       verdict_of(&query->verdicts[matches[i].member.subject],
		                                  matches[i].member.function));
	if (filter->statuses && !(filter->statuses >> verdict.status & 1))
		return NULL;
	for (size_t i = 0; i < count; i++)
		TRY(add_reasons(query, matches[i].member, query->selection.subjects.count > 1,
		                &reasons));
	print_answer(query, &answer);
	return NULL;
}

static bool has_room(const struct why_query *query)
{
	const struct output *output = &query->context->output;
	return query->rows ? !rows_full(query->rows)
	                   : query->answered < output->limit && !output->write_errno;
}

static struct error *answer_all(struct why_query *query, const char *pattern)
{
	TRY(find_matches(query, pattern));
	if (!query->matches.count) {
		SCOPED(reasons_free) struct reasons reasons = { 0 };
		TRY(reasons_explain_absence(&query->selection, pattern, &reasons));
		print_answer(query, &(struct answer){ .name = pattern, .reasons = &reasons });
		return NULL;
	}
	VEC_SORT(&query->matches, compare_matches);
	const struct match *matches = query->matches.items;
	for (size_t first = 0, end; first < query->matches.count && has_room(query); first = end) {
		for (end = first;
		     end < query->matches.count && matches[end].leader == matches[first].leader;)
			end++;
		TRY(answer_function(query, &matches[first], end - first));
	}
	return NULL;
}

static void inquiry_free(struct why_query *query)
{
	for (size_t i = 0; query->verdicts && i < query->selection.subjects.count; i++) {
		explainer_free(&query->explainers[i]);
		verdicts_free(&query->verdicts[i]);
	}
	free(query->explainers);
	free(query->verdicts);
	vec_free(&query->matches);
	selection_close(&query->selection);
}

static struct error *run_why(struct context *context)
{
	if (option_given(&context->arguments, "between"))
		return why_between(context);
	SCOPED(inquiry_free) struct why_query query = { .context = context };
	TRY(context_select(context, 1, &query.selection));
	query.verdicts = xcalloc(query.selection.subjects.count, sizeof *query.verdicts);
	query.explainers = xcalloc(query.selection.subjects.count, sizeof *query.explainers);
	if (!output_is(&context->output, "table"))
		TRY(rows_begin(&context->output, columns, &query.rows));
	else if (context->output.sort)
		return error_hint(
		        error_new(ERR_USAGE, "--sort orders rows, and this answer is prose"),
		        "Add --format json, jsonl or csv.");
	struct error *err = answer_all(&query, context->arguments.operands.items[0]);
	if (query.rows)
		rows_end(query.rows, NULL);
	return err;
}

static const struct option_spec options[] = {
	{ "between", NULL,
	  "Take two functions, CALLER and CALLEE, and show the chains of hidden frames that lead from one to the other" },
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
	.shared = TAKES_QUERY,
	.least_operands = 1,
	.run = run_why,
};
