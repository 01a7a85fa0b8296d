#include "query/analysis/profile/timeline.h"

#include "db/records/ticks.h"

// In place of a site's place.
#define FILTERED_OUT (NONE - 1)

struct timeline_run {
	const struct run_entry *entry;
	struct run *run;
	VEC(const struct index *) indexes; // for each object
	uint32_t *places;                  // for each site, once met: its row in `names`
	uint32_t next, first_track;
	uint64_t next_ticks;
};

static void look_ahead(const struct timeline *timeline, struct timeline_run *source)
{
	uint64_t ticks = run_event(source->run, source->next)->ticks;
	uint64_t frequency = source->entry->ticks_per_second;
	source->next_ticks =
	        frequency == timeline->ticks_per_second ? ticks : ticks_to_ns(ticks, frequency);
}

static bool comes_before(const struct timeline *timeline, uint32_t one, uint32_t other)
{
	const struct timeline_run *a = &timeline->runs.items[one],
	                          *b = &timeline->runs.items[other];
	return (COMPARE(a->next_ticks, b->next_ticks)
	                ?: COMPARE(a->entry->ingested_at, b->entry->ingested_at) ?: COMPARE(one, other)) < 0;
}

static void sift_down(struct timeline *timeline, size_t at)
{
	uint32_t *heap = timeline->heap.items;
	for (size_t child; (child = 2 * at + 1) < timeline->heap.count; at = child) {
		if (child + 1 < timeline->heap.count &&
		    comes_before(timeline, heap[child + 1], heap[child]))
			child++;
		if (!comes_before(timeline, heap[child], heap[at]))
			return;
		uint32_t later = heap[at];
		heap[at] = heap[child];
		heap[child] = later;
	}
}

static struct error *add_run(struct timeline *timeline, const struct run_entry *entry)
{
	struct selection *selection = timeline->names.selection;
	VEC_PUSH(&timeline->runs, (struct timeline_run){ entry, .first_track = timeline->tracks });
	struct timeline_run *source = &VEC_LAST(&timeline->runs);
	TRY(run_open(selection->store, &entry->id, &source->run));
	VEC_EACH (object, &entry->objects) {
		const struct index *index = NULL;
		if (object->bound)
			TRY(selection_index_of(selection, &object->sha256, &index));
		VEC_PUSH(&source->indexes, index);
	}
	size_t sites = run_site_count(source->run);
	source->places =
	        memset(xmalloc_array(sites, sizeof(uint32_t)), 0xff, sites * sizeof(uint32_t));
	timeline->tracks += run_thread_count(source->run);
	timeline->kept += run_event_count(source->run);
	timeline->total += entry->events;
	if (!timeline->first_run) {
		timeline->first_run = entry;
		timeline->ticks_per_second = entry->ticks_per_second;
	}
	if (entry->ticks_per_second != timeline->ticks_per_second)
		timeline->ticks_per_second = NS_PER_SECOND;
	return NULL;
}

static bool has_thread(const struct timeline *timeline, uint32_t tid)
{
	VEC_EACH (source, &timeline->runs)
		for (uint32_t row = 0; row < run_thread_count(source->run); row++)
			if (run_thread(source->run, row)->tid == tid)
				return true;
	return false;
}

struct error *timeline_open(struct selection *selection, const struct filter *filter,
                            const vec_u32 *tids, struct timeline *timeline)
{
	*timeline = (struct timeline){ filter, tids, .names.selection = selection };
	VEC_EACH (entry, &selection->runs)
		if (run_is_traced(entry) && entry->kind != RUN_PROFILING)
			TRY(add_run(timeline, entry));
	VEC_EACH (tid, tids)
		if (!has_thread(timeline, *tid))
			return error_hint(
			        error_new(ERR_USAGE, "--thread %u: no selected run has it", *tid),
			        "without --thread, the `tid` field shows those there are");
	for (uint32_t row = 0; row < timeline->runs.count; row++) {
		if (!run_event_count(timeline->runs.items[row].run))
			continue;
		look_ahead(timeline, &timeline->runs.items[row]);
		VEC_PUSH(&timeline->heap, row);
	}
	for (size_t at = timeline->heap.count; at--;)
		sift_down(timeline, at);
	if (timeline->heap.count)
		timeline->first_ticks = timeline->runs.items[timeline->heap.items[0]].next_ticks;
	return NULL;
}

void timeline_close(struct timeline *timeline)
{
	VEC_EACH (source, &timeline->runs) {
		run_close(&source->run);
		vec_free(&source->indexes);
		free(source->places);
	}
	vec_free(&timeline->runs);
	vec_free(&timeline->heap);
	profile_free(&timeline->names);
}

static uint32_t look_up_place(struct timeline *timeline, const struct timeline_run *source,
                              const struct site *site)
{
	struct profile *names = &timeline->names;
	const struct index *index =
	        site->object < source->indexes.count ? source->indexes.items[site->object] : NULL;
	uint32_t place = profile_site_place(names, source->entry, source->run, site, index);
	const struct profile_function *function =
	        &names->functions.items[names->places.items[place].function];
	const char *path =
	        filter_map_path(timeline->filter, profile_function_path(function), &names->scratch);
	return filter_passes(timeline->filter, function->name, function->symbol ?: function->name,
	                     path)
	               ? place
	               : FILTERED_OUT;
}

// False if the filters leave the event out.
static bool name_function(struct timeline *timeline, struct timeline_run *source,
                          struct timeline_event *event)
{
	if (event->event->site == NONE)
		return !timeline->filter->names.count && !timeline->filter->files.count;
	const struct site *site = run_site(source->run, event->event->site);
	uint32_t *row = &source->places[event->event->site];
	if (*row == NONE)
		*row = look_up_place(timeline, source, site);
	if (*row == FILTERED_OUT)
		return false;
	const struct profile_place *place = &timeline->names.places.items[*row];
	event->function = &timeline->names.functions.items[place->function];
	event->object = place->object;
	event->xray_id = (uint32_t)site->value;
	if (site->object < source->entry->objects.count)
		event->xray_id |= source->entry->objects.items[site->object].number
		                  << XRAY_FUNCTION_BITS;
	return true;
}

static bool thread_is_wanted(const struct timeline *timeline, uint32_t tid)
{
	VEC_EACH (wanted, timeline->tids)
		if (*wanted == tid)
			return true;
	return !timeline->tids->count;
}

bool timeline_is_filtered(const struct timeline *timeline)
{
	const struct filter *filter = timeline->filter;
	return timeline->tids->count || filter->names.count || filter->files.count ||
	       filter->excluded.count;
}

bool timeline_next(struct timeline *timeline, struct timeline_event *event)
{
	while (timeline->heap.count) {
		struct timeline_run *source = &timeline->runs.items[timeline->heap.items[0]];
		const struct event *stored = run_event(source->run, source->next);
		*event = (struct timeline_event){
			.seq = timeline->next_seq++,
			.t_ns = ticks_to_ns(source->next_ticks - timeline->first_ticks,
			                    timeline->ticks_per_second),
			.ticks = source->next_ticks,
			.run = source->entry,
			.thread = run_thread(source->run, stored->thread),
			.track = source->first_track + stored->thread,
			.event = stored,
			.payload = stored->payload.count
			                   ? run_payload_span(source->run, stored->payload)
			                   : NULL,
		};
		if (++source->next < run_event_count(source->run))
			look_ahead(timeline, source);
		else
			timeline->heap.items[0] = timeline->heap.items[--timeline->heap.count];
		sift_down(timeline, 0);
		if (thread_is_wanted(timeline, event->thread->tid) &&
		    name_function(timeline, source, event))
			return true;
	}
	return false;
}

void event_add_arguments(struct text *out, const struct timeline_event *event,
                         const char *separator)
{
	for (size_t i = 0; i < event_argument_count(event); i++) {
		uint64_t argument;
		memcpy(&argument, event->payload + i * sizeof argument, sizeof argument);
		text_add(out, i ? separator : "");
		text_add_decimal(out, argument);
	}
}

void event_add_data(struct text *out, const struct timeline_event *event)
{
	const char *bytes = (const char *)event->payload;
	size_t size = event->event->payload.count;
	// C programs often log a string with its terminator.
	size -= size && !bytes[size - 1];
	size_t at = 0;
	for (size_t length;
	     at < size && bytes[at] && (length = utf8_length(bytes + at, size - at));)
		at += length;
	if (at == size)
		text_add_bytes(out, bytes, size);
	else
		text_add_visible(out, bytes, event->event->payload.count);
}
