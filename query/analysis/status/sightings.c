#include "query/analysis/status/sightings.h"

#include "db/system/workers.h"
#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/inference/inference.h"
#include "query/analysis/status/blind_code.h"
#include "query/analysis/status/copy_hits.h"
#include "query/analysis/status/outside_log.h"
#include "query/analysis/status/probe_hits.h"
#include "query/analysis/vanished/hosts/twins.h"

enum { BODIES_PER_TASK = 512, BODIES_IN_BULK = 2048, MOST_PARTS_GLANCED = 256 };

// Whether the body's code is also another function's, so that nothing can tell which of them ran.
static bool is_shared(const struct index *index, uint32_t body)
{
	struct span folded = index_folded_bodies(index, body);
	if (folded.count == 1)
		return index_body(index, body)->flags & BODY_FOLDED;
	for (uint32_t i = 0; i < folded.count; i++)
		if (index_body(index, folded.first + i)->function !=
		    index_body(index, body)->function)
			return true;
	return false;
}

static bool is_probed(const struct view *view, uint64_t offset, uint64_t size)
{
	return offset + size <= view->unwatched.size &&
	       !bitmap_has_any(&view->unwatched, offset, size);
}

static uint8_t watched_marks(const struct view *view)
{
	return view->complete ? MARK_WATCHED | MARK_WATCHED_FULLY : MARK_WATCHED;
}

// What the view's silence about a body is worth.
static uint8_t silence_marks(const struct sightings *sightings, const struct view *view,
                             uint32_t owner)
{
	const struct body *body = index_body(sightings->index, owner);
	uint64_t entry = body->address - index_facts(sightings->index)->code_base;
	bool watched = view->watch == WATCH_SLEDS ? body->flags & BODY_ENTRY_SLED
	                                          : is_probed(view, entry, 1);
	if (!watched)
		return 0;
	if (bitmap_has(&view->unvouched, owner))
		return MARK_WATCHED;
	if (view->evidence == MARK_XRAY && bitmap_has(&sightings->outside_log, owner))
		return MARK_WATCHED | MARK_OUTSIDE_LOG;
	return watched_marks(view);
}

static void mark_body(struct sightings *sightings, const struct view *view, uint32_t row)
{
	uint32_t owner = index_body(sightings->index, row)->owner;
	if (!bitmap_has(&view->bodies, owner))
		sightings->bodies[row] |= silence_marks(sightings, view, owner);
	else
		sightings->bodies[row] |=
		        is_shared(sightings->index, owner) ? MARK_MAYBE : view->evidence;
}

static void mark_bodies(struct sightings *sightings, const struct view *view)
{
	const struct index *index = sightings->index;
	if (view->evidence == MARK_XRAY && view->watch == WATCH_SLEDS && view->complete)
		sightings->outside_log =
		        outside_log_bodies(index, &view->bodies, view->handles_signals);
	for (uint32_t row = 0; row < index_body_count(index); row++)
		mark_body(sightings, view, row);
}

static struct error *draw_inferences(struct sightings *sightings)
{
	sightings->inference = inference_new(sightings->index);
	VEC_EACH (part, &sightings->subject->runs) {
		const struct run_entry *entry = &sightings->selection->runs.items[part->run];
		if (!run_is_traced(entry))
			continue;
		SCOPED(run_close) struct run *run = NULL;
		TRY(run_open(sightings->selection->store, &entry->id, &run));
		inference_add_run(sightings->inference, entry, run, part->object);
	}
	inference_mark(sightings->inference, sightings->bodies);
	return NULL;
}

// The marks of a copy whose host ran in `view`.
static uint8_t copy_marks(const struct index *index, const struct view *view, uint32_t copy,
                          bool shared, bool is_in_doubt)
{
	struct span span = index_copy_ranges(index, copy);
	const struct code_range *ranges = index_range_span(index, span);
	bool probed = span.count != 0;
	for (uint32_t i = 0; i < span.count; i++) {
		if (bitmap_has_any(&view->hits, ranges[i].offset, ranges[i].size))
			return shared                                            ? MARK_MAYBE
			       : hits_prove_copy(index, view, copy, is_in_doubt) ? view->evidence
			                                                         : MARKS_MOVED;
		probed &= is_probed(view, ranges[i].offset, ranges[i].size);
	}
	if (!shared && !is_in_doubt && empty_copy_has_hit(index, view, copy))
		return entry_proves_copy(index, copy) ? view->evidence : MARKS_MOVED;
	// gcc may put the entry on a path that it gave none of the copy's code.
	uint32_t entry = probed ? copy_entry_offset(index, copy) : NONE;
	if (entry != NONE && bitmap_has(&view->hits, entry))
		return MARKS_MOVED;
	return probed ? watched_marks(view) : MARK_MAYBE;
}

// A copy without code of its own cannot have run if one that holds it did not.
static void mark_copies(const struct index *index, const struct view *view, uint32_t body,
                        uint8_t *marks)
{
	struct span span = index_body(index, body)->copies;
	const struct inline_copy *copies = index_copy_span(index, span);
	bool shared = is_shared(index, body);
	uint32_t silent_depth = NONE; // of the outermost silent copy that holds this one
	uint32_t moved_depth = NONE;  // and of the outermost whose hits prove nothing
	for (uint32_t i = 0; i < span.count; i++) {
		if (copies[i].depth <= moved_depth)
			moved_depth = NONE;
		if (copies[i].depth <= silent_depth)
			silent_depth = NONE;
		uint8_t mark = (copies[i].flags & COPY_UNPLACED) && silent_depth != NONE
		                       ? watched_marks(view)
		                       : copy_marks(index, view, span.first + i, shared,
		                                    moved_depth != NONE);
		if (mark == MARKS_MOVED && moved_depth == NONE)
			moved_depth = copies[i].depth;
		if ((mark & MARKS_MOVED) == MARK_WATCHED && silent_depth == NONE)
			silent_depth = copies[i].depth;
		marks[i] |= mark;
	}
}

static void mark_all(uint8_t *marks, uint32_t count, uint8_t mark)
{
	for (uint32_t i = 0; i < count; i++)
		marks[i] |= mark;
}

static void mark_copies_of_body(struct sightings *sightings, uint32_t body)
{
	const struct index *index = sightings->index;
	struct span copies = index_body(index, body)->copies;
	if (!copies.count)
		return;
	if (copies.first > index_copy_count(index) ||
	    copies.count > index_copy_count(index) - copies.first)
		(void)index_copy_span(index, copies); // reports the damage
	uint8_t *marks = sightings->copies + copies.first;
	if (sightings->bodies[body] & MARK_INFERRED)
		mark_all(marks, copies.count, MARK_MAYBE);
	VEC_EACH (view, &sightings->views) {
		if (!bitmap_has(&view->bodies, body)) {
			mark_all(marks, copies.count, silence_marks(sightings, view, body));
		} else if (!view->hits.words) {
			mark_all(marks, copies.count, MARK_MAYBE);
		} else {
			mark_copies(index, view, body, marks);
		}
	}
	inference_mark_copies(sightings->inference, body, marks);
}

static void mark_copies_task(void *context, size_t task, unsigned worker)
{
	(void)worker;
	struct sightings *sightings = context;
	size_t end = LESSER((task + 1) * BODIES_PER_TASK, index_body_count(sightings->index));
	for (size_t body = task * BODIES_PER_TASK; body < end; body++)
		mark_copies_of_body(sightings, (uint32_t)body);
}

bool sightings_show_silence(const struct sightings *sightings, uint32_t host, uint32_t offset)
{
	bool watched = false;
	VEC_EACH (view, &sightings->views) {
		if (!bitmap_has(&view->bodies, host))
			continue;
		if (!is_probed(view, offset, 1) || bitmap_has(&view->hits, offset))
			return false;
		watched = true;
	}
	return watched && !(sightings->bodies[host] & MARK_INFERRED);
}

// A pseudo-probe stands where a block of the source would be, even one that left no instruction.
static void mark_probed_functions(struct sightings *sightings, const struct view *view)
{
	const struct index *index = sightings->index;
	uint32_t count = index_pseudo_probe_count(index), host = NONE;
	const struct pseudo_probe *probes =
	        index_pseudo_probe_span(index, (struct span){ 0, count });
	for (const struct pseudo_probe *probe = probes; probe < probes + count; probe++) {
		if (probe == probes || probe->body != probe[-1].body)
			host = index_body(index, probe->body)->owner;
		uint8_t *marks = &sightings->probed[probe->function];
		if (!bitmap_has(&view->bodies, host))
			*marks |= silence_marks(sightings, view, host) ? 0 : MARK_MAYBE;
		else if (bitmap_has(&view->hits, probe->offset) && !is_shared(index, host) &&
		         hits_prove_pseudo_probe(index, view, probe))
			*marks |= view->evidence;
		else if (bitmap_has(&view->hits, probe->offset) ||
		         !is_probed(view, probe->offset, 1))
			*marks |= MARK_MAYBE;
	}
}

static struct sightings sightings_new(const struct selection *selection,
                                      const struct subject *subject)
{
	const struct index *index = subject->index;
	uint32_t bodies = index_body_count(index);
	return (struct sightings){ .selection = selection,
		                   .subject = subject,
		                   .index = index,
		                   .bodies = xcalloc(bodies, 1),
		                   .copies = xcalloc(index_copy_count(index), 1),
		                   .calls = xcalloc(bodies, sizeof(uint64_t)),
		                   .probed = xcalloc(index_function_count(index), 1) };
}

struct error *sightings_gather(const struct selection *selection, const struct subject *subject,
                               struct sightings *sightings)
{
	const struct index *index = subject->index;
	uint32_t bodies = index_body_count(index);
	if (bodies >= BODIES_IN_BULK)
		memory_expect_bulk();
	*sightings = sightings_new(selection, subject);
	if (subject->runs.count)
		item_preload(&index->item, INDEX_BODIES);
	TRY(views_gather(selection, subject, NULL, sightings->calls, &sightings->views));
	VEC_EACH (view, &sightings->views) {
		sightings->calls_counted |=
		        view->evidence == MARK_XRAY &&
		        (view->watch == WATCH_SLEDS || bitmap_has_any(&view->bodies, 0, bodies));
		mark_bodies(sightings, view);
		if (view->watch != WATCH_NOTHING)
			mark_probed_functions(sightings, view);
	}
	TRY(draw_inferences(sightings));
	if (sightings->views.count)
		workers_run(bodies / BODIES_PER_TASK + 1, mark_copies_task, sightings);
	sightings->blind_code_ran = subject->runs.count
	                                    ? blind_code_that_ran(index, sightings->bodies)
	                                    : BODY_BLIND | BODY_MERGED;
	return NULL;
}

// Lists the hosts of the functions' code with their cold parts. False if a glance would not do:
// that is too much of the binary, or the compiler may have merged one, which only the whole search
// can tell.
static bool list_parts(const struct index *index, const vec_u32 *functions, vec_u32 *parts)
{
	SCOPED(vec_free) vec_u32 some = { 0 };
	VEC_EACH (row, functions) {
		const struct function *function = index_function(index, *row);
		if (parts->count + function->bodies.count + function->copies.count >
		            MOST_PARTS_GLANCED ||
		    function_may_have_twins(index, *row))
			return false;
		for (uint32_t i = 0; i < function->bodies.count + function->copies.count; i++) {
			uint32_t copy = function->copies.first + i - function->bodies.count;
			uint32_t body =
			        i < function->bodies.count
			                ? *index_function_body(index, function->bodies.first + i)
			                : index_copy(index, *index_function_copy(index, copy))
			                          ->body;
			if (index_body(index, body)->flags & BODY_FOLDED ||
			    body >= index_body_code_count(index))
				return false;
			host_parts(index, body_host(index, body), &some);
			VEC_APPEND(parts, some.items, some.count);
		}
	}
	vec_u32_sort_unique(parts);
	return true;
}

static bool shows_run(const struct sightings *sightings, uint32_t row)
{
	const struct index *index = sightings->index;
	const struct function *function = index_function(index, row);
	uint8_t marks = 0;
	for (uint32_t i = 0; i < function->bodies.count; i++)
		marks |= sightings->bodies[*index_function_body(index, function->bodies.first + i)];
	for (uint32_t i = 0; i < function->copies.count; i++)
		marks |= sightings->copies[*index_function_copy(index, function->copies.first + i)];
	return marks & MARK_RAN;
}

struct error *sightings_glance(const struct selection *selection, const struct subject *subject,
                               const vec_u32 *functions, struct sightings *sightings, bool *settled)
{
	SCOPED(vec_free) vec_u32 parts = { 0 };
	*settled = subject->runs.count && list_parts(subject->index, functions, &parts);
	// What a log proves of a copy can rest on any of its calls.
	VEC_EACH (part, &subject->runs)
		VEC_EACH (function, functions)
			*settled &= !run_is_traced(&selection->runs.items[part->run]) ||
			            !index_function(subject->index, *function)->copies.count;
	if (!*settled)
		return NULL;
	*sightings = sightings_new(selection, subject);
	sightings->inference = inference_new(subject->index);
	TRY(views_gather(selection, subject, &parts, sightings->calls, &sightings->views));
	VEC_EACH (body, &parts) {
		VEC_EACH (view, &sightings->views)
			mark_body(sightings, view, *body);
		mark_copies_of_body(sightings, *body);
	}
	VEC_EACH (function, functions)
		*settled &= shows_run(sightings, *function);
	if (!*settled)
		sightings_free(sightings);
	return NULL;
}

void sightings_free(struct sightings *sightings)
{
	free(sightings->bodies);
	free(sightings->copies);
	free(sightings->calls);
	free(sightings->probed);
	inference_free(&sightings->inference);
	views_free(&sightings->views);
	bitmap_free(&sightings->outside_log);
	*sightings = (struct sightings){ 0 };
}
