#include "indexer/xray/fold/trace_tables.h"

#include "db/records/ticks.h"
#include "indexer/xray/fold/call_tree.h"

struct first_sighting {
	uint64_t ticks;
	uint32_t tally, site;
};

static int compare_sightings(const void *left, const void *right)
{
	const struct first_sighting *one = left, *other = right;
	return COMPARE(one->ticks, other->ticks) ?: COMPARE(one->tally, other->tally);
}

static void rank_sites(const struct trace_fold *fold, const uint32_t *site_of_tally,
                       struct run_tables *tables)
{
	SCOPED(vec_free) VEC(struct first_sighting) sightings = { 0 };
	for (uint32_t row = 0; row < fold->tallies.count; row++)
		VEC_PUSH(&sightings, (struct first_sighting){ fold->tallies.items[row].first_ticks,
		                                              row, site_of_tally[row] });
	VEC_SORT(&sightings, compare_sightings);
	uint32_t rank = 0;
	VEC_EACH (sighting, &sightings)
		if (tables->sites.items[sighting->site].order == NONE)
			tables->sites.items[sighting->site].order = rank++;
}

// One site for each id, ascending.
static void add_sites(const struct trace_fold *fold, const struct run_entry *entry,
                      struct run_tables *tables, uint32_t *site_of_tally)
{
	uint32_t object_rows[XRAY_OBJECTS] = { 0 };
	for (uint32_t row = 0; row < entry->objects.count; row++)
		if (entry->objects.items[row].number != NONE)
			object_rows[entry->objects.items[row].number] = row;

	SCOPED(vec_free) vec_u64 by_id = { 0 };
	for (uint32_t row = 0; row < fold->tallies.count; row++)
		VEC_PUSH(&by_id, map_key(fold->tallies.items[row].id, row));
	VEC_SORT(&by_id, compare_u64);
	VEC_EACH (key, &by_id) {
		const struct tally *tally = &fold->tallies.items[(uint32_t)*key];
		if (key == by_id.items || key[-1] >> 32 != tally->id)
			VEC_PUSH(&tables->sites,
			         (struct site){ .value = id_function(tally->id),
			                        .object = object_rows[id_object(tally->id)],
			                        .order = NONE,
			                        .kind = SITE_XRAY_ID });
		struct site *site = &VEC_LAST(&tables->sites);
		site->calls += tally->calls;
		if (tally->kinds & (1 << RECORD_ENTRY | 1 << RECORD_ENTRY_WITH_ARGUMENT))
			site->flags |= SITE_ENTERED;
		if (tally->kinds & (1 << RECORD_EXIT | 1 << RECORD_TAIL_EXIT))
			site->flags |= SITE_EXITED;
		site_of_tally[(uint32_t)*key] = (uint32_t)tables->sites.count - 1;
	}
}

// Lays the self times end to end, each subtree in one stretch, and rounds the ends instead of the
// lengths. So they sum exactly to the whole, and any subtree to within a nanosecond of its time.
static void convert_self_times(struct trace_fold *fold)
{
	struct fold_node *nodes = fold->nodes.items;
	SCOPED(free_pointer) uint64_t *ticks = xcalloc(fold->nodes.count, sizeof *ticks);
	for (size_t row = fold->nodes.count; row--;) {
		if (nodes[row].parent == NONE)
			nodes[row].self = 0;
		ticks[row] += nodes[row].self;
		if (nodes[row].parent != NONE)
			ticks[nodes[row].parent] += ticks[row];
	}
	// From here a visited node's figure is where its next child starts.
	uint64_t next_thread = 0;
	for (size_t row = 0; row < fold->nodes.count; row++) {
		uint64_t *next =
		        nodes[row].parent == NONE ? &next_thread : &ticks[nodes[row].parent];
		uint64_t start = *next;
		*next += ticks[row];
		ticks[row] = start + nodes[row].self;
		nodes[row].self = ticks_to_ns(ticks[row], fold->ticks_per_second) -
		                  ticks_to_ns(start, fold->ticks_per_second);
	}
}

static void add_nodes(const struct trace_fold *fold, const uint32_t *site_of_tally,
                      struct run_tables *tables)
{
	SCOPED(free_pointer) uint32_t *rows = xmalloc_array(fold->nodes.count, sizeof *rows);
	VEC_RESERVE(&tables->nodes, fold->nodes.count);
	for (size_t row = 0; row < fold->nodes.count; row++) {
		const struct fold_node *from = &fold->nodes.items[row];
		rows[row] = from->parent == NONE ? NONE : (uint32_t)tables->nodes.count;
		if (from->parent == NONE)
			continue;
		struct node node = { .parent = rows[from->parent],
			             .site = site_of_tally[from->tally],
			             .thread = fold->tallies.items[from->tally].thread,
			             .flags = from->flags,
			             .tail_caller = from->tail_caller == NONE
			                                    ? NONE
			                                    : rows[from->tail_caller],
			             .count = from->count,
			             .self = from->self };
		if (node.parent == NONE && row < fold->threads.items[node.thread].cut_rows)
			node.flags |= NODE_CUT;
		VEC_PUSH(&tables->nodes, node);
	}
}

static void add_timings(struct trace_fold *fold, const uint32_t *site_of_tally,
                        struct run_tables *tables)
{
	duration_counts_sort(&fold->durations);
	const struct duration_count *next = fold->durations.slots,
	                            *end = next + fold->durations.used;
	for (uint32_t row = 0; row < fold->tallies.count; row++) {
		const struct tally *tally = &fold->tallies.items[row];
		struct timing timing = { .site = site_of_tally[row],
			                 .thread = tally->thread,
			                 .calls = tally->calls,
			                 .completed = tally->completed,
			                 .sum_ns = ticks_to_ns(tally->sum, fold->ticks_per_second),
			                 .buckets.first = (uint32_t)tables->buckets.count };
		for (; next < end && duration_histogram(next) == row;
		     next++, timing.buckets.count++)
			VEC_PUSH(&tables->buckets, (struct bucket){ .number = duration_bucket(next),
			                                            .count = next->count });
		if (timing.buckets.count) {
			timing.min_ns = ticks_to_ns(tally->min, fold->ticks_per_second);
			timing.max_ns = ticks_to_ns(tally->max, fold->ticks_per_second);
		}
		if (tally->calls)
			VEC_PUSH(&tables->timings, timing);
	}
}

void trace_tables_fill(struct trace_fold *fold, bool has_order, struct run_entry *entry,
                       struct run_tables *tables)
{
	SCOPED(free_pointer)
	uint32_t *site_of_tally = xmalloc_array(fold->tallies.count, sizeof *site_of_tally);
	add_sites(fold, entry, tables, site_of_tally);
	if (has_order)
		rank_sites(fold, site_of_tally, tables);
	VEC_EACH (thread, &fold->threads)
		VEC_PUSH(&tables->threads,
		         (struct thread){ .pid = thread->pid, .tid = thread->tid });
	add_timings(fold, site_of_tally, tables);
	duration_counts_free(&fold->durations);
	convert_self_times(fold);
	call_tree_doubt_parents(fold);
	add_nodes(fold, site_of_tally, tables);

	earliest_events_finish(&fold->earliest, tables);
	VEC_EACH (event, &tables->events)
		if (event->site != NONE)
			event->site = site_of_tally[event->site];

	entry->records = fold->records;
	entry->events = has_order ? fold->records : 0;
	entry->truncated = tables->events.count < entry->events;
	entry->threads = (uint32_t)fold->threads.count;
	entry->ticks_per_second = fold->ticks_per_second ?: NS_PER_SECOND;
}
