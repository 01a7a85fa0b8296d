#include "indexer/xray/fold/usual_records.h"

#include "db/base/limits.h"
#include "indexer/xray/fold/call_tree.h"

// A window takes 5 KiB, and reaches from the shortest call so far to a thousand times that.
enum { BUSY_CALLS = 256, WINDOW_BUCKETS = 10 << BUCKET_BITS, MOST_WINDOWS = 2048 };

void tally_add_outlier(struct trace_fold *fold, struct tally *tally, uint32_t bucket)
{
	duration_counts_add(&fold->durations, (uint32_t)(tally - fold->tallies.items), bucket, 1);
	if (++tally->completed != BUSY_CALLS || fold->windows == MOST_WINDOWS)
		return;
	fold->windows++;
	uint32_t shortest = duration_bucket_of(tally->min, fold->durations.ns_per_tick);
	tally->window = xcalloc(WINDOW_BUCKETS, sizeof *tally->window);
	tally->window_first = shortest - LESSER(shortest, 1U << BUCKET_BITS);
	tally->window_size = WINDOW_BUCKETS;
}

void tally_close_window(struct trace_fold *fold, struct tally *tally)
{
	for (uint32_t i = 0; i < tally->window_size; i++) {
		if (tally->window[i])
			duration_counts_add(&fold->durations,
			                    (uint32_t)(tally - fold->tallies.items),
			                    tally->window_first + i, tally->window[i]);
		tally->completed += tally->window[i];
	}
	tally->window_size = 0;
}

size_t fold_usual_records(struct trace_fold *fold, struct fold_thread *thread,
                          const struct trace_record *records, const struct trace_record *end)
{
	struct fold_frame *frames = thread->frames.items, *top = &VEC_LAST(&thread->frames);
	const struct fold_frame *uncounted = frames + thread->counted;
	const struct fold_frame *highest =
	        frames + LESSER(thread->frames.capacity - 1, (size_t)LIMIT_STACK_DEPTH);
	struct fold_node *nodes = fold->nodes.items;
	struct tally *tallies = fold->tallies.items;
	const struct known_edge *edges = fold->known_edges;
	const uint64_t skew = thread->clock - thread->last_ticks, long_pause = fold->long_pause;
	const double ns_per_tick = fold->durations.ns_per_tick;
	uint64_t clock = thread->clock;
	uint32_t context = thread->context;

	const struct trace_record *record = records;
	for (; record < end; record++) {
		uint64_t now = record->ticks + skew;
		uint32_t id = record->id;
		if (UNLIKELY(now - clock > long_pause))
			break;
		if (record->kind == RECORD_ENTRY) {
			uint64_t key = edge_key(context, id);
			const struct known_edge *edge = &edges[edge_slot(key)];
			if (UNLIKELY(edge->key != key || top == highest))
				break;

			context = edge->node;
			*++top = (struct fold_frame){ now, context, edge->tally, id };
			nodes[context].count++;
		} else {
			if (UNLIKELY(top->id != id || top < uncounted))
				break;
			struct tally *tally = &tallies[top->tally];
			if (LIKELY(record->kind == RECORD_EXIT && tally->kinds & 1 << RECORD_EXIT))
				context = top[-1].node;
			else if (record->kind == RECORD_TAIL_EXIT &&
			         tally->kinds & 1 << RECORD_TAIL_EXIT &&
			         !(tally->shape & SHAPE_TAIL_EXIT_UNSURE))
				context = top->node | AFTER_TAIL_EXIT;
			else
				break;

			nodes[top->node].usual_total += now - top->start;
			tally_add_duration(fold, tally, now - top->start, ns_per_tick);
			top--;
		}
		clock = now;
	}
	thread->frames.count = (size_t)(top - frames) + 1;
	thread->clock = clock;
	thread->last_ticks = clock - skew;
	thread->context = context;
	return (size_t)(record - records);
}
