// The functions that a basic log cannot vouch for: those that its lost records could have shown.
#pragma once

#include "db/base/bitmap.h"
#include "db/tables/run.h"
#include "indexer/xray/decode/trace.h"

// Where the lost calls could have come from.
enum loss_origin {
	FROM_DEEPEST_FRAMES, // a limit on depth
	FROM_ANY_FRAME,      // a threshold on duration
	FROM_THREADS,        // a thread that never wrote its buffer
	FROM_CALLBACKS,      // what has its address taken, and what the program exports
	FROM_ANYWHERE,       // the tail of the main thread, or a child process
};

struct unvouched {
	const struct trace *trace;
	struct bitmap bodies[XRAY_OBJECTS]; // by object number
};

// Adds what calls from there could lead to, down to `levels` nested calls, or NONE. Returns how
// many of those functions have an entry sled and are not in the log.
uint32_t unvouched_add(struct unvouched *unvouched, enum loss_origin origin, uint32_t levels);

// Adds all of one object.
void unvouched_add_object(struct unvouched *unvouched, uint32_t number);

// Fills the run's `unvouched`.
void unvouched_store(const struct unvouched *unvouched, const struct run_entry *entry,
                     struct run_tables *tables);

void unvouched_free(struct unvouched *unvouched);
