// The reasons that lie in the evidence: untraced-object, filtered, not-sampled, outside-log,
// vanished, moved, merged, host-ran and no-debug-info.
#include "db/io/path.h"
#include "db/tables/index_search.h"
#include "query/analysis/reasons/remedies.h"

#include "query/analysis/vanished/vanished.h"

static const struct run_entry *run_of(const struct draft *draft, const struct subject_run *part)
{
	return &draft->explainer->selection->runs.items[part->run];
}

static bool watches(const struct draft *draft, const struct subject_run *part)
{
	return run_of(draft, part)->objects.items[part->object].watch != WATCH_NOTHING;
}

static bool any_run_watches(const struct draft *draft)
{
	VEC_EACH (part, &draft->explainer->subject->runs)
		if (watches(draft, part))
			return true;
	return false;
}

static void explain_untraced(struct draft *draft)
{
	const struct subject *subject = draft->explainer->subject;
	uint32_t flags = index_facts(draft->index)->flags;
	reason_open(draft);
	say(draft, "No selected run watched %s.", binary_name(subject->entry));
	if (!(flags & (BINARY_EXECUTABLE | BINARY_XRAY_RUNTIME)) && index_sled_count(draft->index))
		say(draft,
		    " It has sleds, but XRay cannot patch a library that was linked without -fxray-shared. `sledmap record` watches it as it is.");
	else
		say(draft, " Add a run with `sledmap record -- COMMAND` or `sledmap ingest FILE`.");
	fact_add_text(draft, draft->evidence, "object", binary_path(subject->entry));
	reason_close(draft, "untraced-object");
}

static void explain_unsampled(struct draft *draft)
{
	reason_open(draft);
	say(draft,
	    "No sample fell in it. %s, so that is no sign that it did not run; `sledmap record` would settle it.",
	    spoiled_stacks_of(draft->explainer) ? "Callers are missing from the stacks"
	                                        : "A profile misses whatever is brief");
	reason_close(draft, "not-sampled");
}

static void add_caveat(struct draft *draft, struct fact *list, const struct run_entry *run,
                       const struct caveat *caveat)
{
	char id[RUN_ID_HEX_SIZE];
	hex_encode(run->id.bytes, RUN_ID_SIZE, id);
	say(draft, " Run %.12s: %s", id, caveat->text);
	struct fact *item = fact_add_item(draft, list);
	fact_add_text(draft, item, "run", id);
	fact_add_text(draft, item, "code", caveat->code);
	fact_add_text(draft, item, "text", caveat->text);
}

static void explain_filtered(struct draft *draft)
{
	reason_open(draft);
	say(draft, draft->verdict.status == STATUS_RAN
	                   ? "The XRay logs lack it, and may have dropped its calls."
	                   : "No complete run watched it, so it may have run unseen.");
	struct fact *list = fact_add(draft, draft->evidence, "caveats", FACT_LIST, 0);
	SCOPED(vec_free) vec_string said = { 0 };
	// A report states the caveats once, not beside each function.
	if (draft->with_evidence)
		VEC_EACH (part, &draft->explainer->subject->runs)
			VEC_EACH (caveat, &run_of(draft, part)->caveats)
				if (watches(draft, part) && caveat->hides_calls &&
				    vec_string_insert(&said, caveat->code))
					add_caveat(draft, list, run_of(draft, part), caveat);
	if (!said.count && !draft->explainer->probed)
		say(draft, " `sledmap record` makes complete runs.");
	reason_close(draft, "filtered");
}

static bool body_lacks_complete_run(const struct draft *draft)
{
	for (uint32_t i = 0; i < draft->function->bodies.count; i++)
		if (verdict_of_body(draft->explainer->verdicts, draft_body(draft, i)).doubt ==
		    DOUBT_INCOMPLETE_RUNS)
			return true;
	return false;
}

static bool has_entry_sled(const struct draft *draft)
{
	return draft->function->bodies.count &&
	       (index_body(draft->index, draft_body(draft, 0))->flags & BODY_ENTRY_SLED);
}

static bool any_log_is_filtered(const struct draft *draft)
{
	VEC_EACH (part, &draft->explainer->subject->runs)
		if (run_is_traced(run_of(draft, part)) && watches(draft, part) &&
		    !run_of(draft, part)->objects.items[part->object].complete)
			return true;
	return false;
}

static void explain_outside_log(struct draft *draft)
{
	reason_open(draft);
	say(draft, "An ELF destructor, an early constructor or a signal handler can reach it, and "
	           "XRay's logs miss those. `sledmap record` sees them.");
	reason_close(draft, "outside-log");
}

// An index from before source was read has no row for a file.
static const char *source_path(const struct draft *draft, uint32_t source, struct text *mapped)
{
	const struct index *index = draft->index;
	const char *path = source < index_file_count(index)
	                           ? index_file_path(index, source)
	                           : index_string(index, index_source(index, source)->path);
	return filter_map_path(draft->explainer->filter, path, mapped);
}

static void say_what_settles_vanishing(struct draft *draft)
{
	const char *path = index_file_path(draft->index, draft->function->file);
	const struct vanishing *vanished = draft->explainer->verdicts->vanished;
	if (vanished && vanished[draft->row].ground == GROUND_CONSTANT)
		say(draft, " No run can settle it.");
	else if (vanished && vanished[draft->row].is_forced)
		say(draft,
		    " A build with -C opt-level=0 and without its #[inline(always)] would settle it.");
	else if (path && ends_with(path, ".rs"))
		say(draft, " A build with -C opt-level=0 would settle it.");
	else if (path && ends_with(path, ".go"))
		say(draft, " A build with -gcflags='all=-N -l' would settle it.");
	else if (index_pseudo_probe_count(draft->index))
		say(draft, " A build with -O0 would settle it.");
	else
		say(draft,
		    " A build with -O0 would settle it, and clang's -fpseudo-probe-for-profiling may.");
}

// A header that the source includes and that was not found, or NULL.
static const char *missing_header(const struct index *index, uint32_t source)
{
	struct span includes = source < index_source_count(index)
	                               ? index_source(index, source)->includes
	                               : (struct span){ 0 };
	for (uint32_t row = includes.first; row < includes.first + includes.count; row++)
		if (include_is_missing(index_include(index, row)))
			return index_string(index, index_include(index, row)->name);
	return NULL;
}

static void explain_vanishing(struct draft *draft)
{
	struct vanishing vanishing = draft->explainer->verdicts->vanished[draft->row];
	SCOPED(text_free) struct text mapped = { 0 };
	SCOPED(text_free) struct text place = { 0 };
	const char *path = source_path(draft, vanishing.source, &mapped);
	// Another project's lib.rs must not be taken for this one's.
	const char *root = index_string(draft->index, index_facts(draft->index)->build_root);
	if (path && *root && !mapped.data && !path_below(path, root) && path_tail(path, 3) > path)
		text_format(&place, "...%s", path_tail(path, 3));
	else if (path)
		text_add(&place, path_name(path));
	if (path && vanishing.line)
		text_format(&place, ":%u", vanishing.line);
	reason_open(draft);
	say(draft, "Its known code stayed silent, which is no proof. ");
	vanishing_describe(vanishing.ground, place.data, &draft->sentence);
	const char *header = vanishing.ground == GROUND_NO_SOURCE
	                             ? missing_header(draft->index, vanishing.source)
	                             : NULL;
	if (header)
		say(draft, " It includes %s, which was not found.", header);
	if (vanishing.ground != GROUND_NO_SOURCE)
		say_what_settles_vanishing(draft);
	else if (index_has_table(draft->index, INDEX_SOURCES))
		say(draft, " `sledmap index --source-dir DIR` adds the source as it was compiled.");
	else
		say(draft, " Index the binary again to read its source.");
	fact_add_text(draft, draft->evidence, "ground", vanishing_ground_name(vanishing.ground));
	fact_add_text(draft, draft->evidence, "file", path);
	fact_add(draft, draft->evidence, "line", vanishing.line ? FACT_COUNT : FACT_NULL,
	         vanishing.line);
	reason_close(draft, vanishing.ground == GROUND_NO_SOURCE ? "no-source" : "vanished");
}

static void explain_stray_hits(struct draft *draft)
{
	const struct vanishing *vanished = draft->explainer->verdicts->vanished;
	bool is_moved = draft->verdict.doubt == DOUBT_MOVED;
	bool is_merged = draft->verdict.doubt == DOUBT_FOLDED && vanished &&
	                 vanished[draft->row].ground == GROUND_MERGED;
	if (!is_moved && !is_merged)
		return;
	reason_open(draft);
	say(draft,
	    is_moved
	            ? "Some of its code ran, but the optimiser may have moved that above the call, or merged it with other code."
	            : "Its code ran, but perhaps only in the place of another function that compiles to the same.");
	say_what_settles_vanishing(draft);
	reason_close(draft, is_moved ? "moved" : "merged");
}

static void explain_empty_copy(struct draft *draft)
{
	const uint32_t *copies = index_function_copy_span(draft->index, draft->function->copies);
	bool has_empty_copy = false;
	for (uint32_t i = 0; i < draft->function->copies.count; i++)
		has_empty_copy |= !index_copy_ranges(draft->index, copies[i]).count &&
		                  verdict_of_copy(draft->explainer->verdicts, copies[i]).doubt ==
		                          DOUBT_HOST_RAN;
	if (!has_empty_copy)
		return;
	reason_open(draft);
	say(draft,
	    "An inlined copy of it has no instruction to watch, and the code around it ran.");
	say_what_settles_vanishing(draft);
	reason_close(draft, "host-ran");
}

void explain_blind_runs(struct draft *draft)
{
	// A function that only probes or samples saw is still missing from a filtered log.
	if (draft->verdict.status == STATUS_RAN) {
		if (!(draft->verdict.evidence & MARK_XRAY) && has_entry_sled(draft) &&
		    any_log_is_filtered(draft))
			explain_filtered(draft);
		return;
	}
	if (!any_run_watches(draft))
		(draft->explainer->sampled ? explain_unsampled : explain_untraced)(draft);
	if (draft->verdict.doubt == DOUBT_INCOMPLETE_RUNS || body_lacks_complete_run(draft))
		explain_filtered(draft);
	if (draft->verdict.doubt == DOUBT_OUTSIDE_LOG)
		explain_outside_log(draft);
	if (draft->verdict.doubt == DOUBT_VANISHED || draft->verdict.doubt == DOUBT_NO_SOURCE)
		explain_vanishing(draft);
	if (draft->verdict.doubt == DOUBT_HOST_RAN && draft->explainer->probed)
		explain_empty_copy(draft);
	explain_stray_hits(draft);
}

void explain_thin_debug_info(struct draft *draft)
{
	if (!(draft->function->flags & FUNCTION_COPIES_UNKNOWN))
		return;
	enum debug_level level = draft->explainer->subject->debug_level;
	reason_open(draft);
	say(draft, "%s, so its inlined copies are unknown, and one may have run without a frame.",
	    level == DEBUG_LINES     ? "The debug info has only line tables"
	    : level >= DEBUG_PARTIAL ? "Debug info is missing for code that may have inlined it"
	                             : "The binary has no debug info");
	if (level != DEBUG_FULL)
		say(draft, " To add it, %s.", index_debug_remedy(draft->index));
	else if (compiler_of(draft) == COMPILER_GCC &&
	         !(draft->function->flags & FUNCTION_TOOLCHAIN))
		say(draft,
		    " gcc leaves it out of the functions that it merges, unless you build with -fno-ipa-icf.");
	fact_add_text(draft, draft->evidence, "debug_info", debug_level_name(level));
	reason_close(draft, "no-debug-info");
}
