// The stack machine: folds each thread's entries and exits into a call tree, durations and the
// earliest events. It repairs what real programs do to a trace, and counts each repair. Memory
// follows the number of distinct call paths, not of records. Times are in ticks until
// trace_tables.h turns the fold into a run.
#pragma once

#include "db/base/map.h"
#include "indexer/xray/fold/duration_counts.h"
#include "indexer/xray/fold/earliest_events.h"
#include "indexer/xray/fold/trace_guide.h"
#include "indexer/xray/fold/trace_record.h"

// One function on one thread.
struct tally {
	uint64_t sum, min, max;
	// A busy function counts its usual durations here, until the fold ends.
	uint64_t *window;
	uint32_t window_first, window_size; // in buckets
	uint8_t kinds;                      // bit N: a record of kind N was seen
	uint8_t shape;                      // enum function_shape
	uint32_t open;                      // its frames among a thread's `counted`
	uint32_t id, thread;
	uint64_t calls, completed; // whole only when the fold has ended
	uint64_t first_ticks;
};

// A call path. Each thread has a root that stands for no function.
struct fold_node {
	uint64_t count;
	uint64_t usual_total; // the time of its calls that is not yet in `self` or the tally
	uint64_t self;        // whole only when the fold has ended
	uint32_t parent;      // NONE in a thread's root
	uint32_t tally;       // NONE in a thread's root
	uint32_t tail_caller; // a sibling, or NONE
	uint16_t depth;
	uint8_t tail_chain; // how many tail callers led here
	uint8_t flags;      // enum node_flag
};

struct fold_frame {
	uint64_t start;
	uint32_t node, tally, id;
};

struct fold_thread {
	uint32_t pid, tid;
	VEC(struct fold_frame) frames; // the first is the root's
	size_t counted;                // the frames below this are in `tally.open`
	uint64_t last_ticks;           // as logged
	uint64_t clock;                // as logged, but it never steps back
	uint32_t context;   // the top node, or the one that just left by a tail exit, with a mark
	uint32_t arguments; // how many more the latest record may be given
	uint32_t last_id;
	bool leaving;      // the top frame logged a tail exit that may not have been taken
	uint32_t cut_rows; // roots among the nodes before this row had a caller that is missing
	uint64_t exits_without_entry;
};

struct trace_repairs {
	uint64_t frames_unwound; // their exits never came
	uint64_t tail_exits_not_taken;
	uint64_t arguments_without_entry;
	uint64_t steps_back;
	uint64_t reused_tids;
	uint64_t past_limits; // calls that were not given their true path
};

// An entry that has been met before, and needs no repair.
struct known_edge {
	uint64_t key;
	uint32_t node, tally;
};

enum { KNOWN_EDGE_BITS = 14 };

struct trace_fold {
	struct trace_guide *guide;
	uint64_t ticks_per_second; // as the input gives it, so perhaps 0
	uint64_t records;          // entries, exits, and custom and typed events
	VEC(struct fold_thread) threads;
	VEC(struct fold_node) nodes; // a parent before its children
	VEC(struct tally) tallies;
	bool has_object[XRAY_OBJECTS];
	struct duration_counts durations;
	struct earliest_events earliest;
	struct trace_repairs repairs;
	struct map thread_rows, tally_rows, edges;
	struct known_edge *known_edges; // a cache, by edge_slot()
	size_t windows;
	uint64_t long_pause; // in ticks
};

// Borrows `guide`.
void trace_fold_init(struct trace_fold *fold, struct trace_guide *guide, uint64_t max_events);
void trace_fold_free(struct trace_fold *fold);

// Comes before the first record.
void trace_fold_set_frequency(struct trace_fold *fold, uint64_t ticks_per_second);

// The row of a thread, which is added if it is new. Rows count up from 0.
uint32_t trace_fold_thread(struct trace_fold *fold, uint32_t pid, uint32_t tid);

// Folds the next records of a thread. Fails only when the trace passes the limit on its variety.
MUST_USE struct error *trace_fold_add(struct trace_fold *fold, uint32_t thread,
                                      const struct trace_record *records, size_t count);

// A custom or typed event; `event` lacks its site, depth and payload.
MUST_USE struct error *trace_fold_add_event(struct trace_fold *fold, struct event event,
                                            const uint8_t *data, uint32_t size);

// For an input that has only sums: `completed` calls of the last of `ids`, reached through the
// others, took `ticks` with their callees. With none completed, one call was still running.
MUST_USE struct error *trace_fold_add_path(struct trace_fold *fold, uint32_t thread,
                                           const vec_u32 *ids, uint64_t completed, uint64_t ticks);

// Settles what the last records left undecided. The frames that remain were left open.
void trace_fold_end(struct trace_fold *fold);
