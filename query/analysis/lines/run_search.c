#include "query/analysis/lines/run_search.h"

#include "db/io/path.h"
#include "query/analysis/lines/changed_sources.h"
#include "query/analysis/selection/function_match.h"

// What is sought in one binary: its functions, or some lines of theirs.
struct sought {
	const struct subject *subject;
	vec_u32 functions;
	const struct line_list *lines; // or NULL
	const struct filter *filter;
	const struct identities *identities;
};

static enum status best_of_lines(const struct sought *sought, struct verdicts *verdicts)
{
	SCOPED(line_list_free) struct line_list own = { 0 };
	line_list_of_functions(verdicts, sought->filter, sought->identities, &sought->functions,
	                       &own);
	enum status best = STATUS_NEVER_RAN;
	VEC_EACH (file, &own.files) {
		const struct listed_file *wanted = line_list_file(sought->lines, file->path);
		VEC_EACH (line, &file->lines)
			if (wanted && listed_line_from(wanted, line->line) <
			                      listed_line_from(wanted, line->line + 1))
				best = LESSER(best, (enum status)line->verdict.status);
	}
	return best;
}

static enum status best_of_functions(const struct sought *sought, struct verdicts *verdicts)
{
	enum status best = STATUS_NEVER_RAN;
	VEC_EACH (function, &sought->functions) {
		verdicts_prepare(verdicts, *function);
		enum status status = verdict_of(verdicts, *function).status;
		best = LESSER(best, status);
	}
	return best;
}

static struct error *judge_runs(const struct selection *selection, const struct sought *sought,
                                vec_u8 *statuses)
{
	if (!sought->functions.count)
		return NULL;
	VEC_EACH (part, &sought->subject->runs) {
		struct subject alone = *sought->subject;
		alone.runs.items = part;
		alone.runs.count = 1;
		SCOPED(verdicts_free) struct verdicts verdicts = { 0 };
		TRY(verdicts_open(selection, &alone, &verdicts));
		uint8_t status = (uint8_t)(sought->lines ? best_of_lines
		                                         : best_of_functions)(sought, &verdicts);
		statuses->items[part->run] = LESSER(statuses->items[part->run], status);
	}
	return NULL;
}

static void reset_statuses(const struct selection *selection, vec_u8 *statuses)
{
	statuses->count = 0;
	for (size_t i = 0; i < selection->runs.count; i++)
		VEC_PUSH(statuses, STATUS_NEVER_RAN);
}

struct error *runs_of_function(const struct selection *selection, const struct subject *subject,
                               uint32_t function, vec_u8 *statuses)
{
	reset_statuses(selection, statuses);
	return judge_runs(selection, &(struct sought){ subject, { &function, 1 } }, statuses);
}

// Lines

// All the lines of the selection, to choose from.
struct choice {
	struct filter filter;
	struct function_list functions;
	struct line_list all, chosen;
};

static void choice_free(struct choice *choice)
{
	line_list_free(&choice->chosen);
	line_list_free(&choice->all);
	function_list_free(&choice->functions);
}

static struct error *choice_open(const struct selection *selection, const struct filter *filter,
                                 struct choice *choice)
{
	choice->filter = *filter;
	choice->filter.all = true;
	TRY(function_list_build(selection, &choice->filter, &choice->functions));
	line_list_build(&choice->functions, &choice->all);
	choice->chosen.last_lines = choice->all.last_lines;
	return NULL;
}

// Whether a function of the file starts before `line`, and does not end before it.
static bool is_inside_function(const struct listed_file *file, uint32_t line)
{
	const struct listed_line *after = listed_line_from(file, line);
	return after > file->lines.items && after < file->lines.items + file->lines.count &&
	       !after[-1].ends_function;
}

static void choose(struct choice *choice, const struct listed_file *file, const struct span *spans,
                   size_t count)
{
	struct listed_file chosen = { file->path, file->relative };
	for (size_t i = 0; i < count; i++) {
		const struct listed_line *first = listed_line_from(file, spans[i].first);
		const struct listed_line *end =
		        listed_line_from(file, spans[i].first + spans[i].count);
		if (first == end && is_inside_function(file, spans[i].first))
			first--;
		VEC_APPEND(&chosen.lines, first, (size_t)(end - first));
	}
	if (chosen.lines.count)
		VEC_PUSH(&choice->chosen.files, chosen);
}

static struct error *judge_chosen(struct choice *choice, vec_u8 *statuses)
{
	const struct selection *selection = choice->functions.selection;
	bool has_included_lines = false;
	VEC_EACH (file, &choice->chosen.files)
		VEC_EACH (line, &file->lines)
			has_included_lines |= line->included;
	if (!has_included_lines)
		keep_changed_functions(&choice->functions, &choice->chosen);
	SCOPED(free_pointer) vec_u32 *functions = function_rows_by_subject(&choice->functions);
	struct error *err = NULL;
	for (size_t i = 0; i < selection->subjects.count; i++) {
		struct sought sought = { &selection->subjects.items[i], functions[i],
			                 &choice->chosen, &choice->filter, &selection->identities };
		if (!err)
			err = judge_runs(selection, &sought, statuses);
		vec_free(&functions[i]);
	}
	return err;
}

struct error *runs_of_patch(const struct selection *selection, const struct filter *filter,
                            const struct patch *patch, vec_u8 *statuses)
{
	reset_statuses(selection, statuses);
	SCOPED(choice_free) struct choice choice = { 0 };
	TRY(choice_open(selection, filter, &choice));
	SCOPED(vec_free) vec_u32 patched = { 0 };
	patch_match_files(patch, &choice.all, &patched);
	for (size_t i = 0; i < patched.count; i++) {
		if (patched.items[i] == NONE)
			continue;
		const struct patched_file *file = &patch->files.items[patched.items[i]];
		choose(&choice, &choice.all.files.items[i], file->changes.items,
		       file->changes.count);
	}
	VEC_EACH (subject, &selection->subjects)
		if (patch_changes_declarations(patch, filter, subject->index))
			VEC_EACH (part, &subject->runs)
				statuses->items[part->run] = STATUS_MAYBE_RAN;
	return judge_chosen(&choice, statuses);
}

static struct error *runs_of_line(const struct selection *selection, const struct filter *filter,
                                  const char *glob, uint32_t line, vec_u8 *statuses)
{
	SCOPED(choice_free) struct choice choice = { 0 };
	TRY(choice_open(selection, filter, &choice));
	VEC_EACH (file, &choice.all.files)
		if (glob_matches_path(glob, file->path))
			choose(&choice, file, &(struct span){ line, 1 }, 1);
	if (!choice.chosen.files.count)
		return error_hint(
		        error_new(ERR_INPUT, "no selected binary has code at %s:%u", glob, line),
		        "`sledmap lines --file FILE` lists the lines that have code.");
	return judge_chosen(&choice, statuses);
}

struct error *runs_of_operand(const struct selection *selection, const struct filter *filter,
                              const char *operand, vec_u8 *statuses)
{
	reset_statuses(selection, statuses);
	const char *colon = strrchr(operand, ':');
	uint32_t line = line_of_pattern(operand);
	if (line) {
		SCOPED(free_string) char *given = xformat("%.*s", (int)(colon - operand), operand);
		SCOPED(text_free) struct text file = { 0 };
		path_add_normalised(&file, NULL, given);
		return runs_of_line(selection, filter, text_string(&file), line, statuses);
	}
	bool found = false;
	VEC_EACH (subject, &selection->subjects) {
		SCOPED(vec_free) vec_u32 functions = { 0 };
		functions_matching(subject->index, operand, &functions);
		found |= functions.count != 0;
		TRY(judge_runs(selection, &(struct sought){ subject, functions }, statuses));
	}
	if (!found)
		return error_hint(error_new(ERR_INPUT, "no function matches '%s'", operand),
		                  "`sledmap functions --all --name GLOB` lists names.");
	return NULL;
}
