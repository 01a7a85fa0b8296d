// What a run saw, as sled ids and link-time addresses. Functions are joined at query time.
#pragma once

#include "db/records/table.h"

// `run_entry.format_flags` of a traced run.
enum trace_flag {
	TRACE_CONSTANT_TSC = 1 << 0,
	TRACE_NONSTOP_TSC = 1 << 1,
	TRACE_IS_FDR = 1 << 2, // also when it came as YAML
	// Complete or not, the log would have shown any function with an entry sled that is not in
	// `unvouched`.
	TRACE_LISTS_UNVOUCHED = 1 << 3,
};

// A logged id has its object's number above this many bits.
enum { XRAY_FUNCTION_BITS = 24 };

enum site_kind {
	SITE_XRAY_ID, // `value` is an id, without its object number
	SITE_ADDRESS, // `value` is inside an instruction that ran: a return address is less 1
	SITE_NAME,    // `value` is 1 past an address in its body, or 0 if only `name` is known
};

enum site_flag {
	SITE_ENTERED = 1 << 0, // an entry record, a sample or a probe hit
	SITE_EXITED = 1 << 1,  // an exit or tail-exit record
	SITE_EVENT = 1 << 2,   // a custom or typed event
};

// A place in the code that the run showed to have run. Each place once.
struct site {
	uint64_t value;
	uint64_t calls;  // entry records; 0 where the run does not count them
	uint32_t object; // in `run_entry.objects`
	uint32_t name;   // as the input spelled it, for when the index has none; or ""
	uint32_t order;  // rank by first sighting, from 0; NONE if the run cannot tell
	uint16_t kind;   // enum site_kind
	uint16_t flags;
};

// An address whose execution the run would have seen. Sorted by object, then address.
struct watched {
	uint64_t address;
	uint32_t object;
	uint32_t size; // of the straight-line stretch from there: a hit means that all of it ran
};

struct thread {
	uint32_t pid, tid; // 0 if unknown
	uint32_t name;
	uint32_t reserved;
};

enum node_flag {
	NODE_CUT = 1 << 0,     // a root whose real callers are missing
	NODE_UNWOUND = 1 << 1, // its caller came from DWARF unwinding, not from frame pointers
	// Entered straight after `tail_caller` left by a tail exit. If that is NONE, at least once
	// after a tail exit of some sibling.
	NODE_AFTER_TAIL_EXIT = 1 << 2,
	NODE_LEFT_SILENTLY = 1 << 3, // at least once, as by an exception
	// Its parent may have been left that way first, and a frame further up have made the call.
	NODE_PARENT_UNSURE = 1 << 4,
};

// A call path of one thread. A parent's row comes before its children's.
struct node {
	uint32_t parent; // NONE for a root
	uint32_t site;
	uint32_t thread;
	uint16_t measure; // in `run_entry.measures`; 0 in a traced run
	uint16_t flags;
	uint32_t tail_caller; // a node with the same parent, or NONE
	uint32_t reserved;
	uint64_t count; // traced: entries. Sampled: samples whose leaf this is.
	uint64_t self;  // traced: nanoseconds outside callees. Sampled: those samples' weight.
};

// The durations of one site's calls on one thread, in nanoseconds. Traced runs only.
struct timing {
	uint32_t site, thread;
	uint64_t calls;     // entries
	uint64_t completed; // calls with a duration, which the other fields cover
	uint64_t sum_ns;    // a recursive call counts at every level
	uint64_t min_ns, max_ns;
	struct span buckets; // empty if the input has only sums: then min and max are unknown
};

// Calls of about one duration; see histogram.h. Ascending within a timing.
struct bucket {
	uint32_t number;
	uint32_t reserved;
	uint64_t count;
};

enum event_kind { EVENT_ENTER, EVENT_EXIT, EVENT_TAIL_EXIT, EVENT_CUSTOM, EVENT_TYPED };

// One of the run's earliest events, sorted by time with ties in file order.
struct event {
	uint64_t ticks; // as logged; `run_entry.ticks_per_second` scales them
	uint32_t thread;
	uint32_t site;       // NONE for a custom or typed event
	struct span payload; // in `payloads`: an entry's 8-byte arguments, or an event's data
	uint16_t cpu;
	uint16_t type;  // of a typed event
	uint16_t kind;  // enum event_kind
	uint16_t depth; // the frames around it, its own aside; at most UINT16_MAX
};

// A function that a basic log does not show, but whose records it may have lost.
struct unvouched_function {
	uint32_t object; // in `run_entry.objects`
	uint32_t xray_id;
};

// clang-format off
#define RUN_TABLES(X) \
	X(RUN_SITES, sites, site, struct site, 0, DELTA(site, value)) \
	X(RUN_WATCHED, watched, watched, struct watched, 0, DELTA(watched, address)) \
	X(RUN_THREADS, threads, thread, struct thread, 0, 0) \
	X(RUN_NODES, nodes, node, struct node, 0, DELTA(node, parent)) \
	X(RUN_TIMINGS, timings, timing, struct timing, 0, DELTA(timing, buckets.first)) \
	X(RUN_BUCKETS, buckets, bucket, struct bucket, 0, DELTA(bucket, number)) \
	X(RUN_EVENTS, events, event, struct event, 0, \
	  DELTA(event, ticks) | DELTA(event, payload.first)) \
	X(RUN_PAYLOADS, payloads, payload, uint8_t, 0, 0) \
	X(RUN_UNVOUCHED, unvouched, unvouched, struct unvouched_function, 0, \
	  DELTA(unvouched_function, xray_id))
// clang-format on
