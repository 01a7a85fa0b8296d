#include "query/analysis/diff/diff.h"

#include "db/base/note.h"
#include "db/io/path.h"
#include "query/cli/command.h"
#include "query/cli/filter_notes.h"
#include "query/cli/function_rows.h"
#include "query/cli/percent.h"
#include "query/output/text/units.h"

enum { DEFAULT_THRESHOLD_PERCENT = 20, MOST_THRESHOLD_PERCENT = 100000 };

static const struct option_spec options[] = {
	{ "old-run", "RUN", "Judge OLD by this run, or by tag:NAME; repeatable" },
	{ "new-run", "RUN", "Judge NEW by this run, or by tag:NAME; repeatable" },
	{ "change", "LIST", "Only these changes, such as sled-lost,no-longer-ran" },
	{ "undecided", NULL, "Also list what ran on one side where the other cannot tell" },
	{ "threshold", "PERCENT", "How far self time must move to be listed (default 20)" },
	{ "exit-code", NULL, "Exit 1 if there is a change; time counts only if --change names it" },
	{ 0 },
};

enum {
	AT_CHANGE,
	AT_NAME,
	AT_SYMBOL,
	AT_FILE,
	AT_LINE,
	// From here on, a field of OLD is followed by that of NEW.
	AT_VALUE,
	AT_SIZE = AT_VALUE + SIDE_COUNT,
	AT_FORM = AT_SIZE + SIDE_COUNT,
	AT_STATUS = AT_FORM + SIDE_COUNT,
	AT_CALLS = AT_STATUS + SIDE_COUNT,
	AT_SELF = AT_CALLS + SIDE_COUNT,
	AT_TOTAL = AT_SELF + SIDE_COUNT,
	AT_ADDRESS = AT_TOTAL + SIDE_COUNT,
	AT_BINARY = AT_ADDRESS + SIDE_COUNT,
	AT_LOCATION,
	AT_FUNCTION,
	COLUMN_COUNT
};

static const struct column columns[COLUMN_COUNT + 1] = {
	{ "change", COL_WORD },
	{ "name", COL_TEXT, SHOW_DATA },
	{ "symbol", COL_TEXT, SHOW_DATA },
	{ "file", COL_PATH, SHOW_DATA },
	{ "line", COL_ORDINAL, SHOW_DATA },
	{ "old", COL_WORD },
	{ "new", COL_WORD },
	{ "old_size", COL_BYTES },
	{ "new_size", COL_BYTES },
	{ "old_form", COL_WORD, SHOW_DATA },
	{ "new_form", COL_WORD, SHOW_DATA },
	{ "old_status", COL_WORD, SHOW_DATA },
	{ "new_status", COL_WORD, SHOW_DATA },
	{ "old_calls", COL_COUNT, SHOW_DATA },
	{ "new_calls", COL_COUNT, SHOW_DATA },
	{ "old_self_ns", COL_NS, SHOW_DATA },
	{ "new_self_ns", COL_NS, SHOW_DATA },
	{ "old_total_ns", COL_NS, SHOW_DATA },
	{ "new_total_ns", COL_NS, SHOW_DATA },
	{ "old_address", COL_ADDRESS, SHOW_DATA },
	{ "new_address", COL_ADDRESS, SHOW_DATA },
	{ "binary", COL_TEXT, SHOW_IF_KNOWN },
	{ "location", COL_PATH, SHOW_TABLE },
	{ "function", COL_TEXT, SHOW_TABLE },
};

struct comparison {
	struct selection selections[SIDE_COUNT];
	struct diff_options options;
	unsigned gated; // the kinds that fail --exit-code
	struct diff diff;
};

static void comparison_free(struct comparison *comparison)
{
	diff_free(&comparison->diff);
	selection_close(&comparison->selections[OLD]);
	selection_close(&comparison->selections[NEW]);
}

// With one operand or none, both sides are the same binaries.
static struct error *select_side(struct context *context, enum side side,
                                 struct selection *selection)
{
	const vec_string *operands = &context->arguments.operands;
	SCOPED(vec_free) vec_string binaries = { 0 };
	SCOPED(vec_free) vec_string runs = { 0 };
	if (operands->count)
		VEC_PUSH(&binaries, side == OLD ? operands->items[0] : VEC_LAST(operands));
	option_values(&context->arguments, side == OLD ? "old-run" : "new-run", &runs);
	return context_open_selection(context, &binaries, &runs, selection);
}

static struct error *check_operands(const struct arguments *arguments)
{
	bool by_runs = option_given(arguments, "old-run") && option_given(arguments, "new-run");
	size_t count = arguments->operands.count;
	if (count == SIDE_COUNT || (count < SIDE_COUNT && by_runs))
		return NULL;
	return error_hint(error_new(ERR_USAGE, "diff compares two things"),
	                  "two builds: sledmap diff tag:v1 tag:v2\n"
	                  "two sets of runs: sledmap diff app --old-run RUN --new-run RUN");
}

static struct error *add_kind(const char *name, size_t length, unsigned *kinds)
{
	SCOPED(text_free) struct text known = { 0 };
	for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++) {
		if (strlen(change_name(kind)) == length &&
		    !memcmp(change_name(kind), name, length)) {
			*kinds |= 1U << kind;
			return NULL;
		}
		text_format(&known, "%s%s", kind ? ", " : "", change_name(kind));
	}
	return error_hint(
	        error_new(ERR_USAGE, "--change: `%.*s` is not a change", (int)length, name),
	        "choose from %s", known.data);
}

static struct error *read_kinds(const struct arguments *arguments, unsigned *kinds)
{
	SCOPED(vec_free) vec_string lists = { 0 };
	option_values(arguments, "change", &lists);
	VEC_EACH (list, &lists) {
		const char *name = *list;
		do {
			size_t length = strcspn(name, ",");
			TRY(add_kind(name, length, kinds));
			name += length;
		} while (*name++);
	}
	return NULL;
}

static bool same_binaries(const struct selection *old, const struct selection *new)
{
	if (old->subjects.count != new->subjects.count)
		return false;
	for (size_t i = 0; i < old->subjects.count; i++)
		if (!binaries_are_twins(old->subjects.items[i].entry, new->subjects.items[i].entry))
			return false;
	return true;
}

static struct error *read_comparison(struct context *context, struct comparison *comparison)
{
	const struct arguments *arguments = &context->arguments;
	struct diff_options *wanted = &comparison->options;
	TRY(check_operands(arguments));
	TRY(read_kinds(arguments, &wanted->kinds));
	wanted->undecided = option_given(arguments, "undecided");
	wanted->threshold_percent = DEFAULT_THRESHOLD_PERCENT;
	TRY(option_percent(arguments, "threshold", MOST_THRESHOLD_PERCENT,
	                   &wanted->threshold_percent));
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		TRY(select_side(context, side, &comparison->selections[side]));

	comparison->gated = wanted->kinds ? wanted->kinds : ~(unsigned)TIME_CHANGES;
	bool with_time = option_given(arguments, "threshold") ||
	                 same_binaries(&comparison->selections[OLD], &comparison->selections[NEW]);
	if (!wanted->kinds)
		wanted->kinds = with_time ? ~0U : comparison->gated;
	return NULL;
}

// The property that changed, as one side has it.
static const char *changed_value(enum change_kind kind, const struct diff_state *state,
                                 struct figure *figure)
{
	switch (kind) {
	case CHANGE_SLED_GAINED:
	case CHANGE_SLED_LOST:
		return state->instrumented ? "sled" : "no-sled";
	case CHANGE_NEWLY_RAN:
	case CHANGE_NO_LONGER_RAN:
		return status_name(state->verdict.status);
	case CHANGE_SLOWER:
	case CHANGE_FASTER:
		*figure = figure_ns(state->self_ns);
		return figure->text;
	default:
		return form_name(state->form);
	}
}

static struct cell address_cell(const struct diff *diff, const struct diff_pair *pair,
                                enum side side)
{
	SCOPED(function_text_free) struct function_text text = { 0 };
	diff_describe(diff, pair, side, false, &text);
	struct span bodies = text.function->bodies;
	if (!bodies.count)
		return CELL_NULL;
	return cell_number(
	        index_body(text.index, *index_function_body(text.index, bodies.first))->address);
}

static void fill_side(const struct diff *diff, const struct change *change, enum side side,
                      struct figure *figure, struct cell *cells)
{
	const struct diff_state *state = &change->pair->sides[side];
	if (!state->present)
		return;
	cells[AT_ADDRESS + side] = address_cell(diff, change->pair, side);
	cells[AT_VALUE + side] = cell_text(changed_value(change->kind, state, figure));
	cells[AT_SIZE + side] = cell_number(state->size);
	cells[AT_FORM + side] = cell_text(form_name(state->form));
	cells[AT_STATUS + side] = cell_text(status_name(state->verdict.status));
	cells[AT_CALLS + side] = cell_number_if(state->calls_known, state->calls);
	cells[AT_SELF + side] = cell_number_if(state->timed, state->self_ns);
	cells[AT_TOTAL + side] = cell_number_if(state->timed, state->total_ns);
}

// NEW, unless only OLD has the function, or knows more about it.
static enum side naming_side(const struct diff *diff, const struct change *change)
{
	if (change->kind <= CHANGE_REMOVED)
		return change->kind == CHANGE_ADDED ? NEW : OLD;
	enum debug_level old = diff_shown_build(diff, change->pair, OLD)->subject->debug_level;
	enum debug_level new = diff_shown_build(diff, change->pair, NEW)->subject->debug_level;
	return new <= DEBUG_SYMBOLS &&old > new ? OLD : NEW;
}

static void add_rows(struct rows *rows, const struct diff *diff)
{
	SCOPED(function_text_free) struct function_text text = { 0 };
	SCOPED(text_free) struct text location = { 0 };
	bool several_binaries =
	        diff->matching.builds[OLD].count > 1 || diff->matching.builds[NEW].count > 1;
	VEC_EACH (change, &diff->changes) {
		if (rows_full(rows))
			break;
		enum side side = naming_side(diff, change);
		diff_describe(diff, change->pair, side, true, &text);
		struct cell cells[COLUMN_COUNT] = {
			[AT_CHANGE] = cell_text(change_name(change->kind)),
			[AT_NAME] = cell_text(text.name),
			[AT_FUNCTION] = cell_text(text.name),
			[AT_BINARY] = cell_text(
			        several_binaries
			                ? path_name(
			                          diff_shown_build(diff, change->pair, side)->path)
			                : NULL),
			[AT_SYMBOL] = cell_text(text.symbol),
			[AT_FILE] = cell_text(text.path),
			[AT_LINE] = cell_nonzero(text.function->line),
			[AT_LOCATION] =
			        cell_text(location_text(&location, text.path, text.function->line)),
		};
		struct figure figures[SIDE_COUNT];
		fill_side(diff, change, OLD, &figures[OLD], cells);
		fill_side(diff, change, NEW, &figures[NEW], cells);
		rows_add(rows, cells);
	}
}

static void add_summary(struct text *summary, const struct diff *diff)
{
	uint64_t counts[CHANGE_KIND_COUNT] = { 0 };
	VEC_EACH (change, &diff->changes)
		counts[change->kind]++;
	for (enum change_kind kind = 0; kind < CHANGE_KIND_COUNT; kind++)
		if (counts[kind])
			text_format(summary, "%s%s %s", summary->length ? ", " : "",
			            figure_count(counts[kind]).text, change_name(kind));
	if (!summary->length)
		text_add(summary, "no changes");
	if (diff->measure)
		text_format(summary, "; time per run %s, then %s",
		            figure_ns(diff->time_ns[OLD]).text, figure_ns(diff->time_ns[NEW]).text);
}

static bool knows_inlining(const struct selection *selection)
{
	VEC_EACH (subject, &selection->subjects)
		if (subject->debug_level != DEBUG_FULL)
			return false;
	return true;
}

// The first binary whose index has no hashes of its code, or NULL.
static const struct subject *without_digests(const struct comparison *comparison)
{
	for (enum side side = OLD; side < SIDE_COUNT; side++)
		VEC_EACH (subject, &comparison->selections[side].subjects)
			if (!index_has_table(subject->index, INDEX_CODE_DIGESTS))
				return subject;
	return NULL;
}

static void note_what_is_unknown(const struct comparison *comparison)
{
	const struct diff *diff = &comparison->diff;
	const struct subject *subject = without_digests(comparison);
	if (subject)
		warning("%s: only the sizes of its functions are compared; %s",
		        binary_name(subject->entry),
		        binary_is_stale(subject->entry) ||
		                        subject->entry->flags & BINARY_SYMBOLS_ONLY
		                ? "index it again to compare their code"
		                : "code is compared for x86-64 and AArch64");
	if (diff->unmatched_inlined)
		note("%s inlined-away function%s not compared, as the two sides differ in debug info",
		     figure_count(diff->unmatched_inlined).text,
		     diff->unmatched_inlined == 1 ? " is" : "s are");
	bool comes_or_goes = false;
	VEC_EACH (change, &diff->changes)
		comes_or_goes |= change->kind <= CHANGE_REMOVED;
	if (comes_or_goes && !(knows_inlining(&comparison->selections[OLD]) &&
	                       knows_inlining(&comparison->selections[NEW])))
		warning("without full debug info on both sides, a function that was only inlined can "
		        "seem added or removed; build with -g, or index the debug package");
}

static void add_notes(const struct comparison *comparison)
{
	const struct diff *diff = &comparison->diff;
	const struct selection *old = &comparison->selections[OLD];
	const struct selection *new = &comparison->selections[NEW];
	if (!same_binaries(old, new))
		note_what_is_unknown(comparison);
	if (diff->undecided && !(old->runs.count && new->runs.count))
		note("%s has no runs, so what ran is not compared",
		     old->runs.count ? "NEW" : "OLD");
	else if (diff->undecided)
		note("%s function%s ran on one side, where the other cannot tell; --undecided lists "
		     "them",
		     figure_count(diff->undecided).text, plural(diff->undecided));
	if (!diff->measure && comparison->gated & TIME_CHANGES)
		warning("time is not compared: the two sides need XRay logs, or profiles of one clock");
	if (diff->hidden)
		note("changes to %s function%s of the toolchain, dependencies or tests hidden; --all shows them",
		     figure_count(diff->hidden).text, plural(diff->hidden));
	if (diff->ignored)
		note("changes to %s function%s left out by the ignore file",
		     figure_count(diff->ignored).text, plural(diff->ignored));
}

static struct error *run_diff(struct context *context)
{
	SCOPED(comparison_free) struct comparison comparison = { 0 };
	TRY(read_comparison(context, &comparison));
	struct diff *diff = &comparison.diff;
	TRY(diff_build(comparison.selections, &context->filter, &comparison.options, diff));
	if (!note_unmatched_files(&context->filter, diff->lists, SIDE_COUNT) &&
	    option_given(&context->arguments, "exit-code"))
		return error_hint(
		        error_new(ERR_INPUT, "--file leaves nothing to compare"),
		        "Check the path, and that the debug info of both builds is indexed.");

	struct rows *rows;
	TRY(rows_begin(&context->output, columns, &rows));
	add_rows(rows, diff);
	SCOPED(text_free) struct text summary = { 0 };
	add_summary(&summary, diff);
	rows_end(rows, summary.data);
	add_notes(&comparison);

	if (option_given(&context->arguments, "exit-code"))
		VEC_EACH (change, &diff->changes)
			if (comparison.gated & 1U << change->kind)
				context->exit_status = ERR_GATE;
	return NULL;
}

const struct command command_diff = {
	.name = "diff",
	.operands = "OLD NEW",
	.summary = "Compare two builds, or two sets of runs",
	.description =
	        "Lists each function that was added, removed or changed, gained or lost its sled, is "
	        "now or no longer inlined away, or newly ran or no longer ran. It has changed if its "
	        "code differs, addresses aside. OLD and NEW are binaries, tags or indexed archives. "
	        "Functions match by name and source file, and in stripped binaries by content.\n\n"
	        "With --old-run and --new-run it compares two sets of runs, and one BINARY or none "
	        "is enough. Functions whose self time moved are then listed as slower or faster.",
	.examples = "# What changed between two releases\n"
	            "sledmap diff tag:v1 tag:v2\n"
	            "# What a security update changed\n"
	            "sledmap index server*.deb && sledmap diff server_1.1.deb server_1.2.deb\n"
	            "# Fail if the tests stopped reaching a function\n"
	            "sledmap diff old/app new/app --change no-longer-ran --exit-code\n"
	            "# What production runs that the tests do not\n"
	            "sledmap diff build/app --old-run tag:tests --new-run tag:production",
	.options = options,
	.shared = TAKES_OUTPUT | TAKES_NAMES | TAKES_FILTERS,
	.access = STORE_READ,
	.run = run_diff,
};
