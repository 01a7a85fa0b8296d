#include "query/analysis/status/status.h"

#include "db/base/workers.h"
#include "query/analysis/status/blind_code.h"
#include "query/analysis/status/vanished.h"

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
		[DOUBT_NO_SOURCE] = "no-source",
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

struct verdict verdict_of_body(struct verdicts *verdicts, uint32_t body)
{
	return judge_marks(sightings_of_body(&verdicts->sightings, body), DOUBT_FOLDED);
}

static uint8_t marks_of_copy(struct verdicts *verdicts, uint32_t copy)
{
	struct sightings *sightings = &verdicts->sightings;
	bool settled = verdicts->functions && copy < index_copy_count(sightings->index);
	return settled ? sightings->copies[copy] : sightings_of_copy(sightings, copy);
}

struct verdict verdict_of_copy(struct verdicts *verdicts, uint32_t copy)
{
	return judge_marks(marks_of_copy(verdicts, copy), DOUBT_HOST_RAN);
}

static struct verdict judge_function(struct verdicts *verdicts, uint32_t row)
{
	const struct index *index = verdicts->sightings.index;
	const struct function *function = index_function(index, row);
	struct verdict verdict = { STATUS_NEVER_RAN };
	if (!function->bodies.count && !function->copies.count)
		verdict = (struct verdict){ STATUS_UNOBSERVED, 0, DOUBT_UNWATCHED };
	else if (blind_code_may_hide(verdicts->sightings.blind_code_ran, function))
		verdict = (struct verdict){ STATUS_NOT_SEEN, 0, DOUBT_COPIES_UNKNOWN };
	const uint32_t *bodies = index_function_body_span(index, function->bodies);
	for (uint32_t i = 0; i < function->bodies.count; i++)
		verdict = verdict_join(verdict, verdict_of_body(verdicts, bodies[i]));
	const uint32_t *copies = index_function_copy_span(index, function->copies);
	bool judged[UINT8_MAX + 1] = { false }; // thousands of copies have a few marks between them
	for (uint32_t i = 0; i < function->copies.count; i++) {
		uint8_t marks = marks_of_copy(verdicts, copies[i]);
		if (!judged[marks])
			verdict = verdict_join(verdict, judge_marks(marks, DOUBT_HOST_RAN));
		judged[marks] = true;
	}
	if (verdict.status == STATUS_NEVER_RAN && vanishing_of(&verdicts->sightings, row).ground)
		return (struct verdict){ STATUS_MAYBE_RAN, 0, DOUBT_VANISHED };
	return verdict;
}

struct verdict verdict_of(struct verdicts *verdicts, uint32_t function)
{
	return verdicts->functions ? verdicts->functions[function]
	                           : judge_function(verdicts, function);
}

struct error *verdicts_open(const struct selection *selection, const struct subject *subject,
                            struct verdicts *verdicts)
{
	verdicts->functions = NULL;
	return sightings_gather(selection, subject, &verdicts->sightings);
}

static void judge_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct verdicts *verdicts = context;
	size_t end = LESSER((task + 1) * FUNCTIONS_PER_TASK,
	                    index_function_count(verdicts->sightings.index));
	for (size_t function = task * FUNCTIONS_PER_TASK; function < end; function++)
		verdicts->functions[function] = judge_function(verdicts, (uint32_t)function);
}

struct error *verdicts_reach(const struct selection *selection, const struct subject *subject,
                             struct verdicts *verdicts)
{
	TRY(verdicts_open(selection, subject, verdicts));
	item_preload(&subject->index->item, INDEX_FUNCTIONS);
	item_preload(&subject->index->item, INDEX_FUNCTION_COPIES);
	sightings_settle_all(&verdicts->sightings);
	uint32_t count = index_function_count(subject->index);
	verdicts->functions = xcalloc(count, sizeof *verdicts->functions);
	workers_run(count / FUNCTIONS_PER_TASK + 1, judge_task, verdicts);
	return NULL;
}

void verdicts_free(struct verdicts *verdicts)
{
	sightings_free(&verdicts->sightings);
	free(verdicts->functions);
	verdicts->functions = NULL;
}
