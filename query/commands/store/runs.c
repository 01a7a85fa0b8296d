#include "db/base/note.h"
#include "query/analysis/lines/run_search.h"
#include "query/analysis/selection/selector.h"
#include "query/cli/command.h"
#include "query/cli/date_rows.h"
#include "query/cli/line_notes.h"
#include "query/output/text/json_text.h"
#include "query/output/text/units.h"

static const struct column columns[] = {
	{ "id", COL_HASH },
	{ "kind", COL_WORD },
	{ "binaries", COL_LIST, SHOW_DATA },
	{ "binary", COL_LIST, SHOW_TABLE },
	{ "tags", COL_LIST, SHOW_IF_KNOWN },
	{ "records", COL_COUNT, .is_aside = true },
	{ "threads", COL_COUNT, SHOW_IF_KNOWN, .is_aside = true },
	{ "complete", COL_BOOL },
	{ "truncated", COL_BOOL, SHOW_DATA },
	{ "events", COL_COUNT, SHOW_DATA },
	{ "started_at", COL_WORD, SHOW_IF_KNOWN },
	{ "ended_at", COL_WORD, SHOW_IF_KNOWN, .is_aside = true },
	{ "source", COL_PATH },
	{ "caveats", COL_JSON },
	{ "caveats", COL_LIST, SHOW_TABLE },
	{ "objects", COL_JSON },
	{ "ingested_at", COL_WORD, SHOW_DATA },
	{ 0 },
};

static void add_caveats(struct text *json, const struct run_entry *run, vec_string *codes)
{
	text_add_char(json, '[');
	VEC_EACH (caveat, &run->caveats) {
		vec_string_insert(codes, caveat->code);
		json_begin_object(json);
		json_add_text(json, "code", caveat->code);
		json_add_text(json, "text", caveat->text);
		json_add_count_if(json, "count", caveat->count != 0, caveat->count);
		json_add_bool(json, "hides_calls", caveat->hides_calls);
		text_add_char(json, '}');
	}
	text_add_char(json, ']');
}

struct run_binaries {
	vec_string hashes, names;
	struct arena arena;
};

static void add_objects(struct text *json, const struct run_entry *run, const binary_list *catalog,
                        struct run_binaries *binaries)
{
	text_add_char(json, '[');
	VEC_EACH (object, &run->objects) {
		uint32_t row = object->bound ? catalog_find(catalog, &object->sha256) : NONE;
		char *sha256 = NULL;
		if (row != NONE) {
			sha256 = arena_alloc(&binaries->arena, SHA256_HEX_SIZE, 1);
			hex_encode(object->sha256.bytes, SHA256_SIZE, sha256);
			if (!vec_string_has(&binaries->hashes, sha256))
				VEC_PUSH(&binaries->hashes, sha256);
			if (!object->system)
				vec_string_insert(&binaries->names,
				                  binary_name(&catalog->items[row]));
		}
		json_begin_object(json);
		json_add_text(json, "name", object->name);
		json_add_text(json, "sha256", sha256);
		json_add_count_if(json, "number", object->number != NONE, object->number);
		json_add_bool(json, "watched", object->watch != WATCH_NOTHING);
		json_add_bool(json, "complete", object->complete);
		text_add_char(json, '}');
	}
	text_add_char(json, ']');
}

static void add_run(struct rows *rows, const struct run_entry *run, const binary_list *catalog)
{
	SCOPED(text_free) struct text caveats = { 0 };
	SCOPED(text_free) struct text objects = { 0 };
	SCOPED(vec_free) vec_string codes = { 0 };
	struct run_binaries binaries = { 0 };
	add_caveats(&caveats, run, &codes);
	add_objects(&objects, run, catalog, &binaries);
	char id[RUN_ID_HEX_SIZE];
	hex_encode(run->id.bytes, RUN_ID_SIZE, id);
	struct figure started_at, ended_at, ingested_at;
	rows_add(rows, (struct cell[]){
	                       cell_text(id),
	                       cell_text(run_kind_name(run->kind)),
	                       cell_list(binaries.hashes.items, binaries.hashes.count),
	                       cell_list(binaries.names.items, binaries.names.count),
	                       cell_list(run->tags.items, run->tags.count),
	                       cell_number(run->records),
	                       cell_number_if(run->threads || run_is_traced(run), run->threads),
	                       cell_number(run_is_complete(run)),
	                       cell_number(run->truncated),
	                       cell_number_if(run_is_traced(run), run->events),
	                       cell_date(&started_at, run->started_at),
	                       cell_date(&ended_at, run->ended_at),
	                       cell_text(run->source),
	                       cell_text(caveats.data),
	                       cell_list(codes.items, codes.count),
	                       cell_text(objects.data),
	                       cell_date(&ingested_at, run->ingested_at),
	               });
	vec_free(&binaries.hashes);
	vec_free(&binaries.names);
	arena_free(&binaries.arena);
}

static int compare_ages(const void *left, const void *right)
{
	const struct run_entry *one = left, *other = right;
	return one->ingested_at != other->ingested_at
	               ? COMPARE(one->ingested_at, other->ingested_at)
	               : memcmp(&one->id, &other->id, sizeof one->id);
}

// Without operands every run is listed, not just those of the default binaries.
static struct error *select_listed(struct context *context, struct selection *selection)
{
	if (context->arguments.operands.count)
		return context_select(context, 0, selection);
	SCOPED(vec_free) vec_string selectors = { 0 };
	option_values(&context->arguments, "run", &selectors);
	TRY(store_list_binaries(context->store, &selection->catalog));
	TRY(store_list_runs(context->store, NULL, &selection->runs));
	return select_runs(&selectors, &selection->runs);
}

static struct error *search_runs(const struct context *context, const struct selection *selection,
                                 vec_u8 *statuses)
{
	const char *operand = option_value(&context->arguments, "ran");
	const char *diff = option_value(&context->arguments, "changed");
	if (operand && diff)
		return error_new(ERR_USAGE, "--ran cannot go with --changed");
	TRY(selection_need_binaries(selection));
	if (operand)
		return runs_of_operand(selection, &context->filter, operand, statuses);
	SCOPED(patch_free) struct patch patch = { 0 };
	TRY(patch_read(diff, &patch));
	SCOPED(changed_sources_free) struct changed_sources sources = { 0 };
	changed_sources_find(selection, &context->filter, &patch, &(struct line_list){ 0 },
	                     &sources);
	note_changed_sources(&patch, &sources);
	return runs_of_patch(selection, &context->filter, &patch, statuses);
}

// Keeps the runs that ran what is sought, and counts those that only may have.
static struct error *select_searched(struct context *context, struct selection *selection,
                                     uint64_t *undecided)
{
	TRY(context_select(context, 0, selection));
	SCOPED(vec_free) vec_u8 statuses = { 0 };
	TRY(search_runs(context, selection, &statuses));
	bool keeps_undecided = option_given(&context->arguments, "undecided");
	size_t kept = 0;
	for (size_t i = 0; i < statuses.count; i++) {
		struct run_entry *run = &selection->runs.items[i];
		bool is_undecided =
		        statuses.items[i] != STATUS_RAN && statuses.items[i] != STATUS_NEVER_RAN;
		*undecided += is_undecided && !keeps_undecided;
		if (statuses.items[i] == STATUS_RAN || (is_undecided && keeps_undecided))
			selection->runs.items[kept++] = *run;
		else
			run_entry_free(run);
	}
	selection->runs.count = kept;
	return NULL;
}

static struct error *run_runs(struct context *context)
{
	SCOPED(selection_close) struct selection selection = { 0 };
	uint64_t undecided = 0;
	if (option_given(&context->arguments, "ran") ||
	    option_given(&context->arguments, "changed"))
		TRY(select_searched(context, &selection, &undecided));
	else if (option_given(&context->arguments, "undecided"))
		return error_new(ERR_USAGE, "--undecided needs --ran or --changed");
	else
		TRY(select_listed(context, &selection));
	VEC_SORT(&selection.runs, compare_ages);
	struct rows *rows;
	TRY(rows_begin(&context->output, columns, &rows));
	uint64_t count = selection.runs.count, complete = 0;
	VEC_EACH (run, &selection.runs) {
		add_run(rows, run, &selection.catalog);
		complete += run_is_complete(run);
	}
	rows_end(rows,
	         arena_format(&context->arena, "%s run%s, %s complete", figure_count(count).text,
	                      plural(count), figure_count(complete).text));
	if (undecided)
		note("%s more run%s may have run it; --undecided lists %s too.",
		     figure_count(undecided).text, plural(undecided),
		     undecided == 1 ? "it" : "them");
	if (count == 1 && output_is(&context->output, "table"))
		VEC_EACH (run, &selection.runs)
			VEC_EACH (caveat, &run->caveats)
				note("%s: %s", caveat->code, caveat->text);
	return NULL;
}

static const struct option_spec options[] = {
	{ "ran", "FUNCTION", "Only the runs that ran this function, or this FILE:LINE" },
	{ "changed", "DIFF",
	  "Only the runs that ran a line that a unified diff changes; - is standard input" },
	{ "undecided", NULL, "With those two, also the runs that may have run it" },
	{ 0 },
};

const struct command command_runs = {
	.name = "runs",
	.operands = "[BINARY...]",
	.summary = "List the ingested runs and their caveats",
	.description =
	        "Lists every run in the store, or those of some binaries, oldest first. A run is "
	        "complete when there is evidence that nothing it watched could have run unseen; "
	        "only complete runs can make a function never-ran. The table of a single run is "
	        "followed by its caveats in full.\n\n"
	        "After `sledmap record --split`, each test is a run, so --ran and --changed name the "
	        "tests that ran some code. They search the runs of the binaries that other queries "
	        "would select.",
	.examples = "sledmap runs\n"
	            "sledmap runs build/app --run tag:nightly --format json\n"
	            "# Which tests ran this line, and which ran this branch's changes?\n"
	            "sledmap runs --ran parse.c:40\n"
	            "git diff main...HEAD | sledmap runs --changed -",
	.options = options,
	.shared = TAKES_OUTPUT | TAKES_RUNS,
	.run = run_runs,
};
