#include "query/analysis/status/status.h"

#include "db/system/workers.h"
#include "query/analysis/status/blind_code.h"
#include "query/analysis/vanished/hosts/twins.h"

#include <assert.h>

enum { FUNCTIONS_PER_TASK = 4096 };

const char *status_name(enum status status)
{
	static const char *const names[] = { "ran", "maybe-ran", "unobserved", "not-seen",
		                             "never-ran" };
	return names[status];
}

const char *doubt_name(enum doubt doubt)
{
	static const char *const names[] = {
		[DOUBT_HOST_RAN] = "host-ran",       [DOUBT_FOLDED] = "folded",
		[DOUBT_VANISHED] = "vanished",       [DOUBT_MOVED] = "moved",
		[DOUBT_UNWATCHED] = "unwatched",     [DOUBT_INCOMPLETE_RUNS] = "incomplete-runs",
		[DOUBT_OUTSIDE_LOG] = "outside-log", [DOUBT_COPIES_UNKNOWN] = "copies-unknown",
		[DOUBT_NO_SOURCE] = "no-source",     [DOUBT_NO_CODE] = "no-code",
	};
	return names[doubt];
}

size_t evidence_names(unsigned evidence, const char *names[4])
{
	static const char *const all[] = { "xray", "perf", "probe", "inferred" };
	size_t count = 0;
	for (size_t bit = 0; bit < COUNT_OF(all); bit++)
		if (evidence >> bit & 1)
			names[count++] = all[bit];
	return count;
}

// A proof is worth naming only when nothing was seen.
static uint8_t best_evidence(unsigned marks)
{
	unsigned seen = marks & MARK_RAN & ~(unsigned)MARK_INFERRED;
	return (uint8_t)(seen ? seen : marks & MARK_INFERRED);
}

struct verdict verdict_join(struct verdict one, struct verdict other)
{
	bool one_leads =
	        one.status != other.status ? one.status < other.status : one.doubt <= other.doubt;
	struct verdict joined = one_leads ? one : other;
	joined.evidence = best_evidence(one.evidence | other.evidence);
	return joined;
}

static struct verdict judge_marks(uint8_t marks, enum doubt if_maybe)
{
	if (marks & MARK_RAN)
		return (struct verdict){ STATUS_RAN, best_evidence(marks), DOUBT_NONE };
	if (marks & MARK_MAYBE)
		return (struct verdict){ STATUS_MAYBE_RAN, 0, (uint8_t)if_maybe };
	if (!(marks & MARK_WATCHED))
		return (struct verdict){ STATUS_UNOBSERVED, 0, DOUBT_UNWATCHED };
	if (!(marks & MARK_WATCHED_FULLY))
		return (struct verdict){ STATUS_NOT_SEEN, 0,
			                 marks & MARK_OUTSIDE_LOG ? DOUBT_OUTSIDE_LOG
			                                          : DOUBT_INCOMPLETE_RUNS };
	return (struct verdict){ STATUS_NEVER_RAN, 0, DOUBT_NONE };
}

struct verdict verdict_of_body(const struct verdicts *verdicts, uint32_t body)
{
	(void)index_body(verdicts->sightings.index, body); // checks the row
	return judge_marks(verdicts->sightings.bodies[body], DOUBT_FOLDED);
}

static uint8_t marks_of_copy(const struct sightings *sightings, uint32_t copy)
{
	if (copy >= index_copy_count(sightings->index))
		(void)index_copy(sightings->index, copy); // reports the damage
	return sightings->copies[copy];
}

static enum doubt doubt_of_copy(uint8_t marks)
{
	return (marks & MARKS_MOVED) == MARKS_MOVED ? DOUBT_MOVED : DOUBT_HOST_RAN;
}

struct verdict verdict_of_copy(const struct verdicts *verdicts, uint32_t copy)
{
	uint8_t marks = marks_of_copy(&verdicts->sightings, copy);
	return judge_marks(marks, doubt_of_copy(marks));
}

// What the runs' silence is worth at best.
static uint8_t best_watch(const struct sightings *sightings)
{
	uint8_t marks = 0;
	VEC_EACH (view, &sightings->views)
		if (view->watch != WATCH_NOTHING)
			marks |= view->complete ? MARK_WATCHED | MARK_WATCHED_FULLY : MARK_WATCHED;
	return marks;
}

// By the code that the function has.
static struct verdict judge_code(const struct verdicts *verdicts, uint32_t row)
{
	const struct sightings *sightings = &verdicts->sightings;
	const struct index *index = sightings->index;
	const struct function *function = index_function(index, row);
	struct verdict verdict = { STATUS_NEVER_RAN };
	if (!function->bodies.count && !function->copies.count)
		verdict = judge_marks(best_watch(sightings), DOUBT_NONE);
	if (blind_code_may_hide(sightings->blind_code_ran & BODY_BLIND, function))
		verdict = verdict_join(
		        verdict, (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_COPIES_UNKNOWN });
	if (sightings->probed[row])
		verdict =
		        verdict_join(verdict, judge_marks(sightings->probed[row], DOUBT_HOST_RAN));
	const uint32_t *bodies = index_function_body_span(index, function->bodies);
	for (uint32_t i = 0; i < function->bodies.count; i++)
		verdict = verdict_join(verdict, verdict_of_body(verdicts, bodies[i]));
	const uint32_t *copies = index_function_copy_span(index, function->copies);
	bool judged[UINT8_MAX + 1] = { false }; // thousands of copies have a few marks between them
	for (uint32_t i = 0; i < function->copies.count; i++) {
		uint8_t marks = marks_of_copy(sightings, copies[i]);
		if (!judged[marks])
			verdict = verdict_join(verdict, judge_marks(marks, doubt_of_copy(marks)));
		judged[marks] = true;
	}
	return verdict;
}

// Silence needs proof, and so do hits that may have been moved. So does a hit on what may be the
// one that was kept of several identical functions.
static bool needs_source(const struct index *index, uint32_t function, struct verdict verdict)
{
	if (verdict.status != STATUS_RAN)
		return verdict.status >= STATUS_NOT_SEEN || verdict.doubt == DOUBT_MOVED;
	return function_may_have_twins(index, function);
}

static bool shows_silence(const void *sightings, uint32_t host, uint32_t offset)
{
	return sightings_show_silence(sightings, host, offset);
}

static bool shows_hit(const void *context, uint32_t offset)
{
	const struct sightings *sightings = context;
	VEC_EACH (view, &sightings->views)
		if (bitmap_has(&view->hits, offset))
			return true;
	return false;
}

static struct observed observe(const struct sightings *sightings)
{
	uint8_t watched =
	        best_watch(sightings) & MARK_WATCHED_FULLY ? MARK_WATCHED_FULLY : MARK_WATCHED;
	return (struct observed){ sightings->index, sightings->bodies, sightings->copies, watched,
		                  shows_silence,    sightings,         shows_hit };
}

void verdicts_find_vanished(struct verdicts *verdicts)
{
	struct observed observed = observe(&verdicts->sightings);
	if (!verdicts->vanished)
		verdicts->vanished = vanished_find(&observed, &verdicts->unrecorded);
}

static bool merged_code_may_hide(const struct verdicts *verdicts, uint32_t function)
{
	return blind_code_may_hide(verdicts->sightings.blind_code_ran & BODY_MERGED,
	                           index_function(verdicts->sightings.index, function));
}

static struct verdict heed_vanishing(const struct verdicts *verdicts, uint32_t function,
                                     struct verdict verdict)
{
	if (!needs_source(verdicts->sightings.index, function, verdict))
		return verdict;
	if (map_get(&verdicts->cleared, function) != NONE)
		return verdict;
	assert(verdicts->vanished);
	enum vanishing_ground ground = verdicts->vanished[function].ground;
	if (verdict.doubt == DOUBT_MOVED)
		return verdicts->vanished[function].was_entered && ground != GROUND_MERGED
		               ? (struct verdict){ STATUS_RAN, MARK_INFERRED, DOUBT_NONE }
		               : verdict;
	if (verdict.status == STATUS_RAN)
		return ground == GROUND_MERGED
		               ? (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_FOLDED }
		               : verdict;
	if (verdicts->vanished[function].may_be_in_merged &&
	    merged_code_may_hide(verdicts, function))
		verdict = verdict_join(
		        verdict, (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_COPIES_UNKNOWN });
	if (ground == GROUND_NO_SOURCE)
		return verdict_join(verdict,
		                    (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_NO_SOURCE });
	return ground ? (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_VANISHED } : verdict;
}

void verdicts_prepare(struct verdicts *verdicts, uint32_t function)
{
	if (!verdicts->vanished &&
	    needs_source(verdicts->sightings.index, function, judge_code(verdicts, function)))
		verdicts_find_vanished(verdicts);
}

void verdicts_prepare_one(struct verdicts *verdicts, uint32_t function)
{
	const struct index *index = verdicts->sightings.index;
	if (verdicts->vanished || !needs_source(index, function, judge_code(verdicts, function)))
		return;
	struct observed observed = observe(&verdicts->sightings);
	if (!index_function(index, function)->copies.count &&
	    !merged_code_may_hide(verdicts, function) &&
	    judge_code(verdicts, function).status != STATUS_RAN &&
	    screen_clears(&verdicts->screen, index, function) &&
	    screen_sees_no_stop(verdicts->screen, &observed, function))
		map_put(&verdicts->cleared, function, 0);
	else
		verdicts_find_vanished(verdicts);
}

void verdicts_doubt_by_other_binary(struct verdicts *verdicts, uint32_t function)
{
	const struct function *row = index_function(verdicts->sightings.index, function);
	verdicts_find_vanished(verdicts);
	map_free(&verdicts->cleared);
	verdicts->vanished[function] =
	        (struct vanishing){ GROUND_OTHER_BINARY, row->file, row->line };
	if (verdicts->functions)
		verdicts->functions[function] =
		        heed_vanishing(verdicts, function, judge_code(verdicts, function));
}

struct verdict verdict_of(const struct verdicts *verdicts, uint32_t function)
{
	return verdicts->functions
	               ? verdicts->functions[function]
	               : heed_vanishing(verdicts, function, judge_code(verdicts, function));
}

struct verdict verdict_of_text(const struct verdicts *verdicts, uint32_t function)
{
	return verdicts->vanished && verdicts->vanished[function].ran_own_lines
	               ? judge_code(verdicts, function)
	               : verdict_of(verdicts, function);
}

struct error *verdicts_open(const struct selection *selection, const struct subject *subject,
                            struct verdicts *verdicts)
{
	*verdicts = (struct verdicts){ 0 };
	return sightings_gather(selection, subject, &verdicts->sightings);
}

static void judge_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct verdicts *verdicts = context;
	size_t end = LESSER((task + 1) * FUNCTIONS_PER_TASK,
	                    index_function_count(verdicts->sightings.index));
	for (size_t function = task * FUNCTIONS_PER_TASK; function < end; function++)
		verdicts->functions[function] = judge_code(verdicts, (uint32_t)function);
}

void verdicts_judge_all(struct verdicts *verdicts)
{
	const struct index *index = verdicts->sightings.index;
	item_preload(&index->item, INDEX_FUNCTIONS);
	item_preload(&index->item, INDEX_FUNCTION_COPIES);
	uint32_t count = index_function_count(index);
	verdicts->functions = xcalloc(count, sizeof *verdicts->functions);
	workers_run(count / FUNCTIONS_PER_TASK + 1, judge_task, verdicts);
	for (uint32_t function = 0; function < count; function++) {
		struct verdict *verdict = &verdicts->functions[function];
		if (needs_source(index, function, *verdict))
			verdicts_find_vanished(verdicts);
		*verdict = heed_vanishing(verdicts, function, *verdict);
	}
}

struct error *verdicts_reach(const struct selection *selection, const struct subject *subject,
                             struct verdicts *verdicts)
{
	TRY(verdicts_open(selection, subject, verdicts));
	verdicts_judge_all(verdicts);
	return NULL;
}

void verdicts_free(struct verdicts *verdicts)
{
	sightings_free(&verdicts->sightings);
	free(verdicts->vanished);
	screen_free(verdicts->screen);
	map_free(&verdicts->cleared);
	map_free(&verdicts->unrecorded);
	free(verdicts->functions);
	*verdicts = (struct verdicts){ 0 };
}
