// The chains of hidden frames that the code of one binary has from one function to another.
#pragma once

#include "query/analysis/frames/hidden_frames.h"

// A zeroed one is empty.
struct function_chains {
	hidden_frames frames;
	VEC(struct span) chains; // in `frames`, shortest first. An empty one is a direct call.
	bool cut_short;          // there may be more
};

// Either function may be inlined. Calls through pointers are not followed. Chains with the same
// functions and kinds are given once.
void function_chains_find(const struct index *index, uint32_t caller, uint32_t callee,
                          struct function_chains *found);
void function_chains_free(struct function_chains *found);

// The source line at which `frame` calls `next` (NULL: the callee), or zeros if it is not known.
struct call_site frame_call_site(const struct index *index, const struct hidden_frame *frame,
                                 const struct hidden_frame *next);
