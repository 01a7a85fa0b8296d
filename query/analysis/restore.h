// Puts back the frames that a run could not show between a caller and its callee, where the index
// leaves one possibility. docs/restoring-frames.md has the rules.
#pragma once

#include "db/index.h"
#include "query/analysis/hidden_frames.h"

// A frame as the run has it.
struct seen_frame {
	const struct index *index; // NULL if its object is not indexed
	uint32_t body;             // or NONE
	uint64_t address;          // sampled: the site's value. Traced: 0.
};

// How the run got from one frame to the next.
enum link {
	LINK_TRACED,        // the callee was entered while the caller was the top of the stack
	LINK_TAIL_EXIT,     // traced, straight after the "caller" left by a tail exit
	LINK_FRAME_POINTER, // sampled
	LINK_UNWOUND,       // sampled, through DWARF: no caller is skipped
};

struct restored_frame {
	const struct index *index;
	uint32_t function; // NONE for FRAME_GAP
	enum frame_kind kind;
};

typedef VEC(struct restored_frame) restored_frames;

// Remembers its answers, so asking for every node of a tree is cheap. A zeroed one is empty.
struct restorer {
	struct map answers;
	VEC(struct span) spans;
	restored_frames frames;
};

void restorer_free(struct restorer *restorer);

// Appends the frames between the two, outermost first: the copies inlined at the caller's call
// site, then each hidden body with the copies at its own. Frames that are known to be missing but
// cannot be named give one FRAME_GAP. With LINK_TAIL_EXIT it returns false, and appends nothing,
// unless the caller's jump is what led to the callee; with any other link it returns true.
bool restore_between(struct restorer *restorer, const struct seen_frame *caller,
                     const struct seen_frame *callee, enum link link, restored_frames *frames);

// Appends the copies inlined at a sample's leaf, outermost first.
void restore_leaf(const struct seen_frame *leaf, restored_frames *frames);
