#include "query/analysis/status/views.h"

#include "db/tables/index_search.h"
#include "query/analysis/status/sightings.h"

// One run's part in one binary.
struct object_log {
	const struct index *index;
	const struct run_entry *entry;
	const struct run *run;
	uint32_t object;
	const struct watched *watched, *watched_end; // this object's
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

static struct bitmap gaps_in_plan(const struct object_log *log)
{
	struct bitmap gaps = bitmap_new(code_size(log->index));
	uint64_t base = index_facts(log->index)->code_base, reached = 0;
	for (const struct watched *at = log->watched; at != log->watched_end; at++) {
		add_range(&gaps, reached, at->address - base);
		reached = GREATER(reached, at->address - base + at->size);
	}
	add_range(&gaps, reached, gaps.size);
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
		calls[member] += entries;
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

struct error *views_gather(const struct selection *selection, const struct subject *subject,
                           uint64_t *calls, view_list *views)
{
	VEC_EACH (part, &subject->runs) {
		const struct run_entry *entry = &selection->runs.items[part->run];
		SCOPED(run_close) struct run *run = NULL;
		TRY(selection_open_run(selection, part->run, &run));
		item_preload(&run->item, RUN_WATCHED);
		item_preload(&run->item, RUN_SITES);
		struct object_log log = { subject->index, entry, run, part->object };
		find_watched(&log);
		struct view *view = view_for(&log, views);
		add_completeness(&log, view);
		view->handles_signals |= run_has_caveat(entry, CAVEAT_SIGNAL_HANDLERS);
		add_sites(&log, run_sites_around(run, part->object), view, calls);
	}
	return NULL;
}

// The rows of a probe run's sites, or of what it watched, that come before an address.
static uint32_t rows_before(const struct object_log *log, bool of_sites, uint64_t address)
{
	uint32_t low = 0;
	for (uint32_t high = of_sites ? run_site_count(log->run) : run_watched_count(log->run);
	     low < high;) {
		uint32_t middle = low + (high - low) / 2;
		struct watched at = of_sites
		                            ? (struct watched){ run_site(log->run, middle)->value,
			                                        run_site(log->run, middle)->object }
		                            : *run_watched(log->run, middle);
		if (at.object != log->object ? at.object < log->object : at.address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct span rows_in(const struct object_log *log, bool of_sites, const struct body *body)
{
	uint32_t first = rows_before(log, of_sites, body->address);
	return (struct span){ first, GREATER(rows_before(log, of_sites, body->address + body->size),
		                             first) -
		                             first };
}

struct error *views_gather_parts(const struct selection *selection, const struct subject *subject,
                                 const vec_u32 *parts, uint64_t *calls, view_list *views)
{
	SCOPED(vec_free) VEC(struct watched) watched = { 0 };
	VEC_EACH (part, &subject->runs) {
		const struct run_entry *entry = &selection->runs.items[part->run];
		SCOPED(run_close) struct run *run = NULL;
		TRY(run_open(selection->store, &entry->id, &run));
		struct object_log log = { subject->index, entry, run, part->object };
		watched.count = 0;
		VEC_EACH (body, parts) {
			struct span rows = rows_in(&log, false, index_body(log.index, *body));
			VEC_APPEND(&watched, run_watched_span(run, rows), rows.count);
		}
		log.watched = watched.items;
		log.watched_end = watched.count ? watched.items + watched.count : watched.items;
		struct view *view = view_for(&log, views);
		add_completeness(&log, view);
		VEC_EACH (body, parts)
			add_sites(&log, rows_in(&log, true, index_body(log.index, *body)), view,
			          calls);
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
