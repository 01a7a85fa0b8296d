#include "query/cli/list_notes.h"

#include "db/base/note.h"
#include "db/tables/index_search.h"
#include "query/cli/filter_notes.h"
#include "query/output/text/units.h"

enum { MOST_NAMED = 3 };

// Appends "a, b, c and 4 more" for the subjects that pass `test`, and returns how many do.
static size_t add_subject_names(struct text *out, const struct selection *selection,
                                bool (*test)(const struct subject *))
{
	size_t count = 0;
	const char *last = "";
	VEC_EACH (subject, &selection->subjects) {
		if (!test(subject) || !strcmp(binary_name(subject->entry), last))
			continue;
		last = binary_name(subject->entry);
		if (++count <= MOST_NAMED)
			text_format(out, "%s%s", count > 1 ? ", " : "", last);
	}
	if (count > MOST_NAMED)
		text_format(out, " and %zu more", count - MOST_NAMED);
	return count;
}

static bool lacks_runs(const struct subject *subject)
{
	return !subject->runs.count;
}

static bool lacks_debug_info(const struct subject *subject)
{
	return subject->debug_level != DEBUG_FULL;
}

static bool is_stale(const struct subject *subject)
{
	return subject->stale;
}

static const char *first_debug_remedy(const struct selection *selection)
{
	const struct subject *subject = selection->subjects.items;
	while (!lacks_debug_info(subject))
		subject++;
	return index_debug_remedy(subject->index);
}

static bool bears_on_statuses(const struct caveat *caveat)
{
	return caveat->hides_calls || caveat_is(caveat, CAVEAT_FORCED_BINDING);
}

// Each kind of caveat once, in the words of the first run that has it.
static void note_caveats(const run_list *runs)
{
	SCOPED(vec_free) vec_string said = { 0 };
	VEC_EACH (run, runs) {
		VEC_EACH (caveat, &run->caveats) {
			if (!bears_on_statuses(caveat) || !vec_string_insert(&said, caveat->code))
				continue;
			char id[RUN_ID_HEX_SIZE];
			hex_encode(run->id.bytes, RUN_ID_SIZE, id);
			note("run %.12s: %s", id, caveat->text);
		}
	}
}

// A fault in the runs of a binary that is not selected must not stop the query.
static bool was_run_as_program(struct store *store, const struct binary_entry *binary)
{
	SCOPED(run_list_free) run_list runs = { 0 };
	if (binary->flags & BINARY_EXECUTABLE)
		error_free(store_list_runs(store, &binary->sha256, &runs));
	VEC_EACH (run, &runs)
		VEC_EACH (object, &run->objects)
			if (!object->system &&
			    !memcmp(&object->sha256, &binary->sha256, sizeof binary->sha256))
				return true;
	return false;
}

// Code that they share may have run in another program. An older build has the same name.
static void note_other_programs(const struct selection *selection)
{
	SCOPED(map_free) struct map names = { 0 };
	VEC_EACH (subject, &selection->subjects)
		map_put(&names, hash_string(binary_name(subject->entry)), 0);
	VEC_EACH (binary, &selection->catalog) {
		uint32_t twin = selection->best_twins[binary - selection->catalog.items];
		if (map_get(&names, hash_string(binary_name(binary))) != NONE ||
		    map_get(&selection->subject_rows, twin) != NONE ||
		    !was_run_as_program(selection->store, binary))
			continue;
		note("this counts only the binaries of the last `record` or `ingest`. To count earlier ones too, such as %s, name them all.",
		     binary_name(binary));
		return;
	}
}

void note_evidence(const struct selection *selection)
{
	if (selection->is_of_last_command)
		note_other_programs(selection);
	SCOPED(text_free) struct text names = { 0 };
	if (add_subject_names(&names, selection, lacks_runs))
		note("no run of %s is selected, so its functions are unobserved. Add one with "
		     "`sledmap record -- COMMAND` or `sledmap ingest FILE`.",
		     names.data);
	text_truncate(&names, 0);
	if (add_subject_names(&names, selection, lacks_debug_info))
		note("the debug info of %s is missing or thin, so inlined copies are unknown there and a silent "
		     "function may be only not-seen. To add it, %s.",
		     names.data, first_debug_remedy(selection));
	text_truncate(&names, 0);
	if (add_subject_names(&names, selection, is_stale))
		note("the index of %s is stale. `sledmap index --stale` adds the proofs from source, the "
		     "functions that left no code, and what refers to each function.",
		     names.data);
	note_caveats(&selection->runs);
}

static void note_hidden_by_owner(const struct function_list *list, uint64_t hidden)
{
	const struct {
		uint64_t count;
		const char *whose, *option;
	} kinds[] = {
		{ list->hidden_dependencies, "dependencies", "--dependencies" },
		{ list->hidden_tests, "tests", "--tests" },
		{ hidden - list->hidden_dependencies - list->hidden_tests, "the toolchain",
		  "--all" },
	};
	SCOPED(text_free) struct text parts = { 0 };
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (kinds[i].count)
			text_format(&parts, "%s%s of %s (%s)", parts.length ? ", " : "",
			            figure_count(kinds[i].count).text, kinds[i].whose,
			            kinds[i].option);
	note("%s function%s hidden: %s.", figure_count(hidden).text, plural(hidden),
	     text_string(&parts));
}

void note_left_out(const struct function_list *list)
{
	note_unmatched_filters(list);
	uint64_t hidden = 0;
	for (size_t status = 0; status < STATUS_COUNT; status++)
		hidden += list->hidden[status];
	if (list->hidden_dependencies || list->hidden_tests)
		note_hidden_by_owner(list, hidden);
	else if (hidden)
		note("%s toolchain function%s hidden; --all shows %s.", figure_count(hidden).text,
		     plural(hidden), hidden == 1 ? "it" : "them");
	if (list->excluded.count)
		note("%s function%s left out by LCOV_EXCL or GCOVR_EXCL markers; --all shows %s.",
		     figure_count(list->excluded.count).text, plural(list->excluded.count),
		     list->excluded.count == 1 ? "it" : "them");
	if (list->ignored)
		note("%s function%s left out by the ignore file.", figure_count(list->ignored).text,
		     plural(list->ignored));
}

static const char *way_to_settle(const struct selection *selection)
{
	const char *way = "`sledmap record -- COMMAND` settles most";
	VEC_EACH (run, &selection->runs) {
		if (run->kind == RUN_PROBE && run_is_complete(run))
			return "`sledmap why FUNCTION` says what would settle one";
		if (run_has_caveat(run, CAVEAT_ALREADY_RUNNING))
			way = "a restart under `sledmap watch` settles most";
	}
	return way;
}

void note_undecided(const struct function_list *list)
{
	SCOPED(text_free) struct text counts = { 0 };
	SCOPED(text_free) struct text statuses = { 0 };
	uint64_t undecided = 0;
	for (enum status status = STATUS_MAYBE_RAN; status < STATUS_NEVER_RAN; status++) {
		if (!list->totals[status])
			continue;
		text_format(&counts, "%s%s %s", undecided ? ", " : "",
		            figure_count(list->totals[status]).text, status_name(status));
		text_format(&statuses, "%s%s", undecided ? "," : "", status_name(status));
		undecided += list->totals[status];
	}
	if (!undecided) {
		note("0 functions are undecided.");
		return;
	}
	note("%s function%s undecided (%s). `sledmap functions --status %s` lists %s; %s.",
	     figure_count(undecided).text, undecided == 1 ? " is" : "s are", counts.data,
	     statuses.data, undecided == 1 ? "it" : "them", way_to_settle(list->selection));
	if (list->without_source)
		note("%s of them lack%s only the source as it was compiled; `sledmap why FUNCTION` names the file, and `sledmap index --source-dir DIR` adds it.",
		     figure_count(list->without_source).text, list->without_source == 1 ? "s" : "");
}
