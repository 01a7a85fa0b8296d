#include "indexer/perf/decode/record_queue.h"

#include "db/base/limits.h"

static int compare_records(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->offset, b->offset);
}

static void handle_in_order(struct record_queue *queue, uint64_t time)
{
	SCOPED(vec_free) VEC(struct queued_record) due = { 0 };
	VEC_EACH (record, &queue->records)
		if (record->time <= time)
			VEC_PUSH(&due, *record);
	VEC_SORT(&due, compare_records);
	VEC_EACH (record, &due)
		queue->handle(queue->context, queue->bytes.items + record->offset, record->size);
}

// What stays lies in a few stretches, one for each CPU, and each is moved whole.
static void drop_until(struct record_queue *queue, uint64_t time)
{
	struct queued_record *records = queue->records.items;
	size_t count = queue->records.count, kept = 0, size = 0;
	for (size_t next = 0; next < count; next++) {
		size_t from = records[next].offset, to = size;
		for (; next < count && records[next].time > time; next++) {
			size_t offset = size;
			size += records[next].size;
			records[kept] = records[next];
			records[kept++].offset = (uint32_t)offset;
		}
		if (size > to)
			memmove(queue->bytes.items + to, queue->bytes.items + from, size - to);
	}
	queue->records.count = kept;
	queue->bytes.count = size;
}

static void handle_until(struct record_queue *queue, uint64_t time)
{
	bool order_matters = false; // samples alone add up in any order
	VEC_EACH (record, &queue->records)
		order_matters |= record->time <= time && !record->is_sample;
	if (order_matters)
		handle_in_order(queue, time);
	else
		VEC_EACH (record, &queue->records)
			if (record->time <= time)
				queue->handle(queue->context, queue->bytes.items + record->offset,
				              record->size);
	queue->handle(queue->context, NULL, 0);
	drop_until(queue, time);
}

static uint64_t median_time(const struct record_queue *queue)
{
	SCOPED(vec_free) vec_u64 times = { 0 };
	VEC_EACH (record, &queue->records)
		VEC_PUSH(&times, record->time);
	VEC_SORT(&times, compare_u64);
	return times.count ? times.items[times.count / 2] : 0;
}

void record_queue_add(struct record_queue *queue, uint64_t time, bool is_sample,
                      const uint8_t *record, uint16_t size)
{
	if (queue->bytes.count + size > LIMIT_PERF_QUEUE_BYTES)
		handle_until(queue, median_time(queue));
	VEC_PUSH(&queue->records,
	         (struct queued_record){ time, (uint32_t)queue->bytes.count, size, is_sample });
	VEC_APPEND(&queue->bytes, record, size);
	queue->latest = GREATER(queue->latest, time);
	queue->last_added = time;
}

void record_queue_end_round(struct record_queue *queue)
{
	handle_until(queue, queue->latest_of_last_round);
	queue->latest_of_last_round = queue->latest;
}

void record_queue_drain(struct record_queue *queue)
{
	handle_until(queue, UINT64_MAX);
}

void record_queue_free(struct record_queue *queue)
{
	vec_free(&queue->bytes);
	vec_free(&queue->records);
}
