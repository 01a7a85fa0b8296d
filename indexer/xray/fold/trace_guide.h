// What the binaries tell the stack machine that a log cannot: which functions leave no exit, and
// which calls are impossible. Ids carry their object number. Of an object without an index, and
// of an id that its index lacks, the guide neither shows nor rules out anything. A zeroed one
// knows no object.
#pragma once

#include "db/base/map.h"
#include "db/tables/index.h"
#include "indexer/xray/fold/trace_record.h"

enum function_shape {
	SHAPE_ENTERS_SILENTLY = 1 << 0,  // it has no entry sled
	SHAPE_RETURNS_SILENTLY = 1 << 1, // it has no exit sled, yet it returns
	SHAPE_NEVER_RETURNS = 1 << 2,
	SHAPE_TAIL_EXIT_UNSURE = 1 << 3, // it may log a tail exit and then go on
};

struct trace_guide {
	const struct index *indexes[XRAY_OBJECTS]; // borrowed
	bool frames_missing; // sleds were left unpatched, so any function may seem to call any
	struct map callers;  // by callee and caller, for the callees met so far
	struct map catchers; // by id, what guide_shows_catch() has found
};

void trace_guide_free(struct trace_guide *guide);

// The row for an id, or NULL.
const struct xray_function *guide_function(const struct trace_guide *guide, uint32_t id);

unsigned guide_shape(const struct trace_guide *guide, uint32_t id);

// Whether the code has a way for `callee` to be entered with `caller` as the nearest logged
// frame, and whether it surely has none.
bool guide_shows_call(struct trace_guide *guide, uint32_t caller, uint32_t callee);
bool guide_rules_out_call(struct trace_guide *guide, uint32_t caller, uint32_t callee);

// Whether an exception, a panic or a longjmp can come to a stop, or to a cleanup, in that frame.
bool guide_shows_catch(struct trace_guide *guide, uint32_t id);

// Whether no tail jump of `caller` can lead to `callee`.
bool guide_rules_out_tail_call(const struct trace_guide *guide, uint32_t caller, uint32_t callee);

// Whether no direct call enters the function; `otherwise` if that is not known.
bool guide_rules_out_recursion(const struct trace_guide *guide, uint32_t id, bool otherwise);

// Whether any function of the binary has an exit or tail sled.
bool index_logs_exits(const struct index *index);
