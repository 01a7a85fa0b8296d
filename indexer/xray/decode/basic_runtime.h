// Retraces what basic mode's runtime did with each thread's buffer. That finds the records that
// a fork wrote twice, and the signs of the two filters, of which the log itself says nothing.
//
// The runtime counts a thread's depth, drops whatever lies deeper than max_stack_depth, and takes
// a call back out of the buffer if it was shorter than func_duration_threshold_us. It writes the
// buffer when that is full or the thread ends, and counts the depth from 0 again after each write.
#pragma once

#include "indexer/xray/fold/trace_fold.h"

enum { DEFAULT_BUFFER_RECORDS = 1024, DEFAULT_STACK_DEPTH = 64, RECENT_RECORDS = 2048 };

// Just under the default threshold, which the runtime rounds to ticks.
enum { SHORT_CALL_NS = 4900 };

struct thread_buffer {
	struct trace_record last;
	uint64_t records, first_ticks;
	uint64_t depth;         // as the runtime counts it with the default buffer
	uint64_t depth_written; // what a buffer that never fills would add to that
	uint32_t filled;        // records in a default buffer
	bool has_arguments;     // then a buffer may be written a record short of full
	bool repeating;         // its records are coming a second time
};

// The greatest depth of a function's records, by each of the two counts. It is exact only where it
// was the greatest of all at the time.
struct deepest_call {
	uint32_t depth, depth_unwritten;
};

// A zeroed one is empty.
struct basic_runtime {
	VEC(struct thread_buffer) threads; // by the fold's rows
	bool sorted; // the records may have been put in time order since they were written

	uint64_t deepest, deepest_unwritten;
	struct deepest_call *deepest_calls; // by a hash of the id
	uint64_t timed_records;             // those that the next four figures are from
	uint64_t short_calls;               // that the default threshold would have taken back
	uint64_t shortest_call;             // of those, in ticks
	uint64_t shortest_step; // from one record to the next: the cost of logging. 0 if unknown.
	uint64_t quicker_steps; // shorter than `shortest_call`, since that was met
	uint64_t repeats;

	uint64_t short_ticks;
	uint32_t last_thread;
	struct map buffer_starts; // the fingerprint of each default buffer's first record
	struct trace_record recent[RECENT_RECORDS];
	uint64_t recent_count, stretches;
};

void basic_runtime_free(struct basic_runtime *runtime);

// Whether the function was at the top of the stack when the depth was at its greatest. Only then
// can a limit have dropped calls. After an exception, the next exit shows which frame that was.
bool basic_runtime_was_deepest(const struct basic_runtime *runtime, uint32_t id);

// Studies a thread's next records, moves those that are not repeats to the front, and returns how
// many they are. Threads are numbered as the fold numbers them, in the order of their first
// records.
size_t basic_runtime_study(struct basic_runtime *runtime, uint64_t ticks_per_second,
                           uint32_t thread, struct trace_record *records, size_t count);
