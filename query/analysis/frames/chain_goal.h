// The end of a search for hidden frames, and the bodies that could reach it unseen. Found by
// walking back through the callers, so that the search forward wastes no steps.
#pragma once

#include "query/analysis/frames/hidden_frames.h"

struct chain_goal {
	uint32_t function;  // whose inlined copies count too, or NONE
	bool elsewhere;     // it is in no body of this binary
	const char *import; // or it is this symbol of another binary; else NULL
	vec_u32 hosts;      // that are the goal
	struct map leading; // the hosts that may lead there
	bool all_leading;   // there are too many to list
	vec_u32 open_ends;  // of all those, the ones that a pointer or another object could call
};

// `goal` has its first four fields.
void chain_goal_explore(struct chain_goal *goal, const struct index *index, unsigned hiding);
void chain_goal_free(struct chain_goal *goal);

bool chain_goal_is(const struct chain_goal *goal, uint32_t host);

static inline bool chain_goal_is_import(const struct chain_goal *goal, const struct index *index,
                                        const struct call *call)
{
	return goal->import && call->import && call->callee == NONE &&
	       !strcmp(index_string(index, call->import), goal->import);
}

static inline bool hidden_as_sledless(const struct index *index, unsigned hiding, uint32_t host)
{
	return hiding & HIDES_SLEDLESS && !(index_body(index, host)->flags & BODY_ENTRY_SLED);
}

static inline bool links_frame(const struct index *index, uint32_t host)
{
	return index_body_code(index, host)->flags & CODE_SETS_FRAME;
}

// Whether a frame-pointer walk from the goal `host` may step over its caller.
static inline bool goal_skips_caller(const struct index *index, unsigned hiding, uint32_t host)
{
	return hiding & HIDES_SKIPPED && (hiding & HIDES_LEAF_CALLER || !links_frame(index, host));
}
