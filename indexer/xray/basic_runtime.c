#include "indexer/xray/basic_runtime.h"

#include "db/records/ticks.h"

enum {
	// A call across a write escapes the threshold. Buffer sizes are multiples of this, mostly.
	BUFFER_GRAIN = 16,
	// Enough for 130 million records; a child that ends later than that is found only while
	// its parent's records are recent.
	MOST_BUFFER_STARTS = 1 << 17,
};

// Hand-written traces count from 0, and may well give two records the same time.
#define LOWEST_REAL_TICKS (UINT64_C(1) << 32)

void basic_runtime_free(struct basic_runtime *runtime)
{
	vec_free(&runtime->threads);
	map_free(&runtime->buffer_starts);
}

static inline uint64_t fingerprint(const struct trace_record *record, uint32_t thread)
{
	return record->ticks ^ (uint64_t)(record->id * 8 + record->kind + (thread << 16)) << 32;
}

static bool was_seen(const struct basic_runtime *runtime, uint64_t print)
{
	bool seen = map_get(&runtime->buffer_starts, print) != NONE;
	for (size_t i = 0; i < LESSER(runtime->recent_count, (uint64_t)RECENT_RECORDS); i++)
		seen |= runtime->recent[i] == print;
	return seen;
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
	uint64_t print = fingerprint(record, thread);
	if (!buffer->records || record->ticks > buffer->last.ticks)
		buffer->repeating = false;
	else if (record->ticks < buffer->last.ticks)
		buffer->repeating = was_repeating || was_seen(runtime, print);
	else
		buffer->repeating = was_repeating || (print == fingerprint(&buffer->last, thread) &&
		                                      record->ticks >= LOWEST_REAL_TICKS &&
		                                      (runtime->sorted || buffer->filled <= 2));
	return buffer->repeating;
}

// The main thread's writes can be interrupted only at a multiple of the buffer size. Nobody
// chooses a size that is neither 1 nor a multiple of 2 or 5. A child's repeats of those records
// break that rule, so it is applied only while they have not shown.
static void note_switch(struct basic_runtime *runtime, const struct trace_fold *fold,
                        uint32_t thread)
{
	const struct fold_thread *main = &fold->threads.items[thread];
	const struct thread_buffer *buffer = &runtime->threads.items[thread];
	if (main->tid == main->pid && main->pid == fold->threads.items[0].pid && !runtime->sorted &&
	    buffer->records % 2 && buffer->records % 5 && !buffer->has_arguments)
		runtime->unbuffered = true;
}

static inline void note_step(struct basic_runtime *runtime, const struct thread_buffer *buffer,
                             const struct trace_record *record, uint64_t short_ticks)
{
	uint64_t step = record->ticks - buffer->last.ticks;
	// The threshold spares a call that took no time or changed CPU. Subtracting 1 makes a step
	// of 0, and a minimum that is still unknown, the largest of all.
	if (step - 1 >= short_ticks || record->cpu != buffer->last.cpu)
		return;
	if (step - 1 < runtime->shortest_step - 1)
		runtime->shortest_step = step;
	if (record_is_entry(record) || !record_is_entry(&buffer->last) ||
	    record->id != buffer->last.id || buffer->filled % BUFFER_GRAIN == 0)
		return;
	runtime->short_calls++;
	if (step - 1 < runtime->shortest_call - 1)
		runtime->shortest_call = step;
}

static inline void note_depth(struct basic_runtime *runtime, struct thread_buffer *buffer,
                              const struct trace_record *record)
{
	if (record_is_entry(record)) {
		buffer->depth++;
		buffer->depth_unwritten++;
		runtime->deepest = GREATER(runtime->deepest, buffer->depth);
		runtime->deepest_unwritten =
		        GREATER(runtime->deepest_unwritten, buffer->depth_unwritten);
	} else {
		buffer->depth -= buffer->depth > 0;
		buffer->depth_unwritten -= buffer->depth_unwritten > 0;
	}
}

static inline void write_buffer(struct thread_buffer *buffer)
{
	buffer->filled = 0;
	buffer->depth = 0;
}

static inline void follow(struct basic_runtime *runtime, struct thread_buffer *buffer,
                          uint32_t thread, const struct trace_record *record, uint64_t short_ticks)
{
	// An entry and its argument go into one buffer.
	if (UNLIKELY(record->kind == RECORD_ENTRY_WITH_ARGUMENT)) {
		buffer->has_arguments = true;
		if (buffer->filled == DEFAULT_BUFFER_RECORDS - 1)
			write_buffer(buffer);
	}
	if (LIKELY(record->kind != RECORD_ARGUMENT)) {
		uint64_t print = fingerprint(record, thread);
		runtime->recent[runtime->recent_count++ % RECENT_RECORDS] = print;
		if (UNLIKELY(!buffer->filled) && runtime->buffer_starts.count < MOST_BUFFER_STARTS)
			map_put(&runtime->buffer_starts, print, 0);
		note_step(runtime, buffer, record, short_ticks);
		note_depth(runtime, buffer, record);
		buffer->last = *record;
	}
	buffer->records++;
	if (UNLIKELY(++buffer->filled == DEFAULT_BUFFER_RECORDS))
		write_buffer(buffer);
}

struct error *basic_runtime_add(struct basic_runtime *runtime, struct trace_fold *fold,
                                uint32_t thread, struct trace_record *records, size_t count)
{
	while (runtime->threads.count <= thread)
		VEC_PUSH(&runtime->threads, (struct thread_buffer){ 0 });
	if (thread != runtime->last_thread) {
		runtime->threads.items[runtime->last_thread].repeating = false;
		note_switch(runtime, fold, thread);
	}
	runtime->last_thread = thread;

	uint64_t frequency = fold->ticks_per_second ?: NS_PER_SECOND;
	uint64_t short_ticks = (uint64_t)((double)frequency * SHORT_CALL_NS / NS_PER_SECOND);
	struct thread_buffer buffer = runtime->threads.items[thread];
	size_t kept = 0;
	for (size_t i = 0; i < count; i++) {
		struct trace_record record = records[i];
		if (UNLIKELY(record.ticks <= buffer.last.ticks || buffer.repeating) &&
		    is_repeat(runtime, &buffer, thread, &record)) {
			runtime->repeats += record.kind != RECORD_ARGUMENT;
			continue;
		}
		follow(runtime, &buffer, thread, &record, short_ticks);
		records[kept++] = record;
	}
	runtime->threads.items[thread] = buffer;
	runtime->unbuffered &= !runtime->repeats;
	return trace_fold_add(fold, thread, records, kept);
}
