#include "indexer/xray/decode/basic_runtime.h"

#include "db/records/ticks.h"

enum {
	// A call across a write escapes the threshold. Buffer sizes are multiples of this, mostly.
	BUFFER_GRAIN = 16,
	// Enough for 130 million records; a child that ends later than that is found only while
	// its parent's records are recent.
	MOST_BUFFER_STARTS = 1 << 17,
	// The threshold is the same for the whole log. Once it is clear, a sample is timed.
	PLENTY_OF_SHORT_CALLS = 4096,
	SAMPLED_STRETCHES = 64,
	// Ids that share a slot can only be taken for deeper than they were.
	DEPTH_SLOTS = 1 << 17,
};

// Hand-written traces count from 0, and may well give two records the same time.
#define LOWEST_REAL_TICKS (UINT64_C(1) << 32)

void basic_runtime_free(struct basic_runtime *runtime)
{
	vec_free(&runtime->threads);
	map_free(&runtime->buffer_starts);
	free(runtime->deepest_calls);
}

static inline uint32_t depth_slot(uint32_t id)
{
	return (id - (id >> XRAY_FUNCTION_BITS) * 4099) % DEPTH_SLOTS;
}

bool basic_runtime_was_deepest(const struct basic_runtime *runtime, uint32_t id)
{
	if (!runtime->deepest_calls)
		return false;
	const struct deepest_call *call = &runtime->deepest_calls[depth_slot(id)];
	return call->depth >= runtime->deepest ||
	       call->depth_unwritten >= LESSER(runtime->deepest_unwritten, UINT32_MAX);
}

static inline uint64_t fingerprint(const struct trace_record *record, uint32_t thread)
{
	return record->ticks ^ (uint64_t)(record->id * 8 + record->kind + (thread << 16)) << 32;
}

static bool was_seen(const struct basic_runtime *runtime, const struct trace_record *record,
                     uint32_t thread)
{
	for (size_t i = 0; i < LESSER(runtime->recent_count, (uint64_t)RECENT_RECORDS); i++)
		if (runtime->recent[i].ticks == record->ticks &&
		    runtime->recent[i].id == record->id && runtime->recent[i].kind == record->kind)
			return true;
	return map_get(&runtime->buffer_starts, fingerprint(record, thread)) != NONE;
}

// A child inherits its parent's unwritten records, and both write them. So a stretch comes again
// from the start of a buffer, and goes on at most to the thread's latest record. A clock that
// steps back differs in that it brings new records.
static bool is_repeat(const struct basic_runtime *runtime, struct thread_buffer *buffer,
                      uint32_t thread, const struct trace_record *record)
{
	bool was_repeating = buffer->repeating;
	if (record->kind == RECORD_ARGUMENT)
		return was_repeating;
	if (!buffer->records || record->ticks > buffer->last.ticks)
		buffer->repeating = false;
	else if (record->ticks < buffer->last.ticks)
		buffer->repeating = was_repeating || (record->ticks >= buffer->first_ticks &&
		                                      was_seen(runtime, record, thread));
	else
		buffer->repeating = was_repeating || (fingerprint(record, thread) ==
		                                              fingerprint(&buffer->last, thread) &&
		                                      record->ticks >= LOWEST_REAL_TICKS &&
		                                      (runtime->sorted || buffer->filled <= 2));
	return buffer->repeating;
}

static void time_steps(struct basic_runtime *runtime, const struct thread_buffer *buffer,
                       const struct trace_record *records, size_t count)
{
	if (runtime->short_calls > PLENTY_OF_SHORT_CALLS &&
	    ++runtime->stretches % SAMPLED_STRETCHES)
		return;
	runtime->timed_records += count;
	for (size_t i = 0; i < count; i++) {
		const struct trace_record *record = &records[i],
		                          *last = i ? record - 1 : &buffer->last;
		uint64_t step = record->ticks - last->ticks;
		// The threshold spares a call that took no time or changed CPU. Subtracting 1 makes
		// a step of 0, and a minimum that is still unknown, the largest of all.
		if (step - 1 >= runtime->short_ticks || record_cpu(record) != record_cpu(last))
			continue;
		runtime->shortest_step = LESSER(step - 1, runtime->shortest_step - 1) + 1;
		runtime->quicker_steps += step < runtime->shortest_call;
		if (record_is_entry(record) || !record_is_entry(last) || record->id != last->id ||
		    (buffer->filled + i) % BUFFER_GRAIN == 0)
			continue;
		runtime->short_calls++;
		if (step < runtime->shortest_call)
			runtime->quicker_steps = 0;
		runtime->shortest_call = LESSER(step - 1, runtime->shortest_call - 1) + 1;
	}
}

// `buffer->depth` has just moved by 1, and may have gone below 0. Returns how high it can go
// before either count is at its deepest.
static uint64_t settle_depth(struct basic_runtime *runtime, struct thread_buffer *buffer)
{
	if (buffer->depth == UINT64_MAX) {
		buffer->depth = 0;
		buffer->depth_written -= buffer->depth_written > 0;
	}
	runtime->deepest = GREATER(runtime->deepest, buffer->depth);
	runtime->deepest_unwritten =
	        GREATER(runtime->deepest_unwritten, buffer->depth + buffer->depth_written);
	return LESSER(runtime->deepest, runtime->deepest_unwritten - buffer->depth_written);
}

// `own` is the depth of the record's frame.
static void note_deepest(struct basic_runtime *runtime, const struct thread_buffer *buffer,
                         uint32_t id, uint32_t own)
{
	struct deepest_call *call = &runtime->deepest_calls[depth_slot(id)];
	call->depth = GREATER(call->depth, own);
	call->depth_unwritten =
	        GREATER(call->depth_unwritten, own + (uint32_t)buffer->depth_written);
}

// Takes the first record, and after it plain entries and exits while time moves forward.
static size_t walk_depth(struct basic_runtime *runtime, struct thread_buffer *buffer,
                         const struct trace_record *records, size_t most)
{
	static const int64_t steps[] = { [RECORD_ENTRY] = 1,
		                         [RECORD_EXIT] = -1,
		                         [RECORD_TAIL_EXIT] = -1,
		                         [RECORD_ENTRY_WITH_ARGUMENT] = 1 };
	const struct trace_record *record = records, *end = records + most;
	uint64_t depth = buffer->depth, ceiling = settle_depth(runtime, buffer);
	do {
		uint64_t before = depth;
		depth += (uint64_t)steps[record->kind];
		// A frame below the ceiling will never be the deepest.
		if (UNLIKELY(GREATER(before, depth) >= ceiling)) {
			note_deepest(runtime, buffer, record->id,
			             (uint32_t)GREATER((int64_t)before, (int64_t)depth));
			buffer->depth = depth;
			ceiling = settle_depth(runtime, buffer);
			depth = buffer->depth;
		}
		record++;
	} while (record < end && record->kind <= RECORD_TAIL_EXIT &&
	         record->ticks > record[-1].ticks);
	buffer->depth = depth;
	return (size_t)(record - records);
}

static void remember(struct basic_runtime *runtime, const struct trace_record *records,
                     size_t count)
{
	for (size_t part; count; records += part, count -= part) {
		size_t at = runtime->recent_count % RECENT_RECORDS;
		part = LESSER(count, RECENT_RECORDS - at);
		memcpy(runtime->recent + at, records, part * sizeof *records);
		runtime->recent_count += part;
	}
}

static void fill_buffer(struct thread_buffer *buffer, size_t count)
{
	buffer->filled = (uint32_t)((buffer->filled + count) % DEFAULT_BUFFER_RECORDS);
	if (buffer->filled)
		return;
	buffer->depth_written += buffer->depth;
	buffer->depth = 0;
}

// Follows at least one record that is no repeat, and returns how many.
static size_t follow(struct basic_runtime *runtime, struct thread_buffer *buffer, uint32_t thread,
                     const struct trace_record *records, size_t count)
{
	if (records->kind == RECORD_ARGUMENT) {
		fill_buffer(buffer, 1);
		return 1;
	}
	// An entry and its argument go into one buffer.
	buffer->has_arguments |= records->kind == RECORD_ENTRY_WITH_ARGUMENT;
	if (records->kind == RECORD_ENTRY_WITH_ARGUMENT &&
	    buffer->filled == DEFAULT_BUFFER_RECORDS - 1)
		fill_buffer(buffer, 1);
	if (!buffer->filled && runtime->buffer_starts.count < MOST_BUFFER_STARTS)
		map_put(&runtime->buffer_starts, fingerprint(records, thread), 0);
	if (!buffer->records)
		buffer->first_ticks = records->ticks;

	count = walk_depth(runtime, buffer, records,
	                   LESSER(count, DEFAULT_BUFFER_RECORDS - buffer->filled));
	time_steps(runtime, buffer, records, count);
	remember(runtime, records, count);
	buffer->last = records[count - 1];
	buffer->records += count;
	fill_buffer(buffer, count);
	return count;
}

size_t basic_runtime_study(struct basic_runtime *runtime, uint64_t ticks_per_second,
                           uint32_t thread, struct trace_record *records, size_t count)
{
	if (!runtime->deepest_calls)
		runtime->deepest_calls = xcalloc(DEPTH_SLOTS, sizeof *runtime->deepest_calls);
	while (runtime->threads.count <= thread)
		VEC_PUSH(&runtime->threads, (struct thread_buffer){ 0 });
	if (thread != runtime->last_thread)
		runtime->threads.items[runtime->last_thread].repeating = false;
	runtime->last_thread = thread;

	uint64_t frequency = ticks_per_second ?: NS_PER_SECOND;
	runtime->short_ticks =
	        (uint64_t)((double)frequency * (double)SHORT_CALL_NS / (double)NS_PER_SECOND);
	struct thread_buffer *buffer = &runtime->threads.items[thread];
	size_t kept = 0;
	for (size_t at = 0; at < count;) {
		if (is_repeat(runtime, buffer, thread, &records[at])) {
			runtime->repeats += records[at++].kind != RECORD_ARGUMENT;
			continue;
		}
		size_t followed = follow(runtime, buffer, thread, records + at, count - at);
		if (kept != at)
			memmove(records + kept, records + at, followed * sizeof *records);
		kept += followed;
		at += followed;
	}
	return kept;
}
