#include "query/analysis/status/views.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/status/sightings.h"

// One run's part in one binary.
struct object_log {
	const struct index *index;
	const struct run_entry *entry;
	const struct run *run;
	uint32_t object;
	const struct watched *watched, *watched_end; // this object's
	const vec_u32 *parts;                        // the bodies that matter, or NULL for all
};

static uint64_t code_size(const struct index *index)
{
	const struct binary_facts *facts = index_facts(index);
	return facts->code_end > facts->code_base ? facts->code_end - facts->code_base : 0;
}

static void add_range(struct bitmap *bitmap, uint64_t start, uint64_t end)
{
	end = LESSER(end, bitmap->size);
	for (uint64_t at = start; at < end; at = (at | 63) + 1) {
		uint64_t bits = end - at < 64 ? ((uint64_t)1 << (end - at)) - 1 : UINT64_MAX;
		bitmap->words[at / 64] |= bits << at % 64;
	}
}

static void find_watched(struct object_log *log)
{
	struct span rows = run_watched_of(log->run, log->object);
	if (!rows.count)
		return;
	log->watched = run_watched_span(log->run, rows);
	log->watched_end = log->watched + rows.count;
}

// Of the watched bytes, however the hits of one run divide them into rows.
static uint64_t hash_plan(const struct object_log *log)
{
	uint64_t plan = 0, reached = 0;
	for (const struct watched *at = log->watched; at != log->watched_end; at++) {
		if (at->address != reached)
			plan = hash_combine(hash_combine(plan, reached), at->address);
		reached = at->address + at->size;
	}
	return hash_combine(plan, reached);
}

// Of the offsets from `reached` to `end`. Returns the first row that lies beyond.
static const struct watched *add_gaps(const struct object_log *log, const struct watched *at,
                                      uint64_t reached, uint64_t end, struct bitmap *gaps)
{
	uint64_t base = index_facts(log->index)->code_base;
	for (; at != log->watched_end && at->address - base < end; at++) {
		add_range(gaps, reached, at->address - base);
		reached = GREATER(reached, at->address - base + at->size);
	}
	add_range(gaps, reached, end);
	return at;
}

static struct bitmap gaps_in_plan(const struct object_log *log)
{
	struct bitmap gaps = bitmap_new(code_size(log->index));
	const struct watched *next = log->watched;
	if (!log->parts)
		add_gaps(log, next, 0, gaps.size, &gaps);
	for (size_t i = 0; log->parts && i < log->parts->count; i++) {
		const struct body *body = index_body(log->index, log->parts->items[i]);
		uint64_t start = body->address - index_facts(log->index)->code_base;
		next = add_gaps(log, next, start, start + body->size, &gaps);
	}
	return gaps;
}

static struct view *view_for(const struct object_log *log, view_list *views)
{
	const struct run_object *object = &log->entry->objects.items[log->object];
	struct view fresh = { .watch = object->watch,
		              .evidence = run_is_traced(log->entry)    ? MARK_XRAY
		                          : run_is_sampled(log->entry) ? MARK_PERF
		                                                       : MARK_PROBE };
	fresh.plan = hash_plan(log);
	VEC_EACH (view, views)
		if (view->evidence == fresh.evidence && view->watch == fresh.watch &&
		    view->plan == fresh.plan)
			return view;

	fresh.bodies = bitmap_new(index_body_count(log->index));
	if (fresh.watch == WATCH_ADDRESSES)
		fresh.unwatched = gaps_in_plan(log);
	VEC_PUSH(views, fresh);
	return &VEC_LAST(views);
}

static void add_body(const struct index *index, struct view *view, uint32_t body, uint64_t entries,
                     uint64_t *calls)
{
	struct span folded = index_folded_bodies(index, index_body(index, body)->owner);
	for (uint32_t member = folded.first; member < folded.first + folded.count; member++) {
		bitmap_add(&view->bodies, member);
		calls[member] += entries && !body_repeats_call(index, member) ? entries : 0;
	}
}

// Sites mostly come in address order, so the body of one is tried first for the next.
static uint32_t body_near(const struct index *index, uint64_t address, uint32_t previous)
{
	const struct body *body = previous == NONE ? NULL : index_body(index, previous);
	return body && address - body->address < body->size ? previous
	                                                    : index_body_at(index, address);
}

// A probe's hit stands for its stretch, and a sample for one byte. Probes come in address order.
static uint32_t size_of_hit(struct object_log *log, uint64_t address)
{
	while (log->watched != log->watched_end && log->watched->address < address)
		log->watched++;
	bool probed = log->watched != log->watched_end && log->watched->address == address;
	return probed ? log->watched->size : 1;
}

static void add_sites(struct object_log *log, struct span rows, struct view *view, uint64_t *calls)
{
	const struct index *index = log->index;
	uint32_t body = NONE;
	const struct site *sites = run_site_span(log->run, rows);
	uint64_t base = index_facts(index)->code_base;
	for (uint32_t i = 0; i < rows.count; i++) {
		const struct site *site = &sites[i];
		if (site->object != log->object)
			continue;
		if (site->kind == SITE_ADDRESS) {
			if (!view->hits.words)
				view->hits = bitmap_new(code_size(index));
			uint64_t offset = site->value - base;
			add_range(&view->hits, offset, offset + size_of_hit(log, site->value));
			uint32_t previous = body;
			body = body_near(index, site->value, body);
			if (body == previous && !site->calls)
				continue;
		} else {
			// An id or a name shows that a body ran, but not where in it.
			body = index_body_shown_by(index, site);
		}
		if (body != NONE)
			add_body(index, view, body, site->calls, calls);
	}
}

// A log vouches for the sleds that it does not list, even if it has lost records of others.
static void add_completeness(const struct object_log *log, struct view *view)
{
	const struct run_object *object = &log->entry->objects.items[log->object];
	bool lists =
	        run_is_traced(log->entry) && (log->entry->format_flags & TRACE_LISTS_UNVOUCHED);
	if (!object->complete && !(lists && object->watch == WATCH_SLEDS))
		return;
	struct bitmap unvouched = { 0 };
	for (uint32_t row = 0; lists && row < run_unvouched_count(log->run); row++) {
		const struct unvouched_function *function = run_unvouched(log->run, row);
		uint32_t body = function->object == log->object
		                        ? index_body_of_id(log->index, function->xray_id)
		                        : NONE;
		if (body == NONE || (view->complete && !bitmap_has(&view->unvouched, body)))
			continue;
		if (!unvouched.words)
			unvouched = bitmap_new(index_body_count(log->index));
		struct span folded = index_folded_bodies(log->index, body);
		for (uint32_t i = 0; i < folded.count; i++)
			bitmap_add(&unvouched, folded.first + i);
	}
	bitmap_free(&view->unvouched);
	view->unvouched = unvouched;
	view->complete = true;
}

static struct view *begin_run(const struct object_log *log, view_list *views)
{
	struct view *view = view_for(log, views);
	add_completeness(log, view);
	view->handles_signals |= run_has_caveat(log->entry, CAVEAT_SIGNAL_HANDLERS);
	return view;
}

static void add_whole_run(struct object_log *log, uint64_t *calls, view_list *views)
{
	item_preload(&log->run->item, RUN_WATCHED);
	item_preload(&log->run->item, RUN_SITES);
	find_watched(log);
	add_sites(log, run_sites_around(log->run, log->object), begin_run(log, views), calls);
}

// A probe run keeps both its sites and what it watched in the order of object and address.
typedef struct watched place_reader(const struct run *run, uint32_t row);

static struct watched place_of_site(const struct run *run, uint32_t row)
{
	return (struct watched){ run_site(run, row)->value, run_site(run, row)->object };
}

static struct watched place_of_watched(const struct run *run, uint32_t row)
{
	return *run_watched(run, row);
}

static uint32_t rows_before(const struct object_log *log, place_reader *place_of, uint32_t count,
                            uint64_t address)
{
	uint32_t low = 0;
	for (uint32_t high = count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		struct watched at = place_of(log->run, middle);
		if (at.object != log->object ? at.object < log->object : at.address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct span rows_in(const struct object_log *log, place_reader *place_of, uint32_t count,
                           uint32_t part)
{
	const struct body *body = index_body(log->index, part);
	uint32_t first = rows_before(log, place_of, count, body->address);
	uint32_t end = rows_before(log, place_of, count, body->address + body->size);
	return (struct span){ first, GREATER(end, first) - first };
}

static void add_parts_of_run(struct object_log *log, uint64_t *calls, view_list *views)
{
	SCOPED(vec_free) VEC(struct watched) watched = { 0 };
	VEC_RESERVE(&watched, 1);
	VEC_EACH (part, log->parts) {
		struct span rows =
		        rows_in(log, place_of_watched, run_watched_count(log->run), *part);
		VEC_APPEND(&watched, run_watched_span(log->run, rows), rows.count);
	}
	log->watched = watched.items;
	log->watched_end = watched.items + watched.count;
	struct view *view = begin_run(log, views);
	VEC_EACH (part, log->parts)
		add_sites(log, rows_in(log, place_of_site, run_site_count(log->run), *part), view,
		          calls);
	log->watched = log->watched_end = NULL;
}

struct error *views_gather(const struct selection *selection, const struct subject *subject,
                           const vec_u32 *parts, uint64_t *calls, view_list *views)
{
	VEC_EACH (part, &subject->runs) {
		const struct run_entry *entry = &selection->runs.items[part->run];
		SCOPED(run_close) struct run *run = NULL;
		TRY(selection_open_run(selection, part->run, &run));
		struct object_log log = { subject->index, entry, run, part->object,
			                  .parts = entry->kind == RUN_PROBE ? parts : NULL };
		(log.parts ? add_parts_of_run : add_whole_run)(&log, calls, views);
	}
	return NULL;
}

void views_free(view_list *views)
{
	VEC_EACH (view, views) {
		bitmap_free(&view->bodies);
		bitmap_free(&view->unvouched);
		bitmap_free(&view->hits);
		bitmap_free(&view->unwatched);
	}
	vec_free(views);
}
