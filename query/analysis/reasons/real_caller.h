// Who called a function, where the frame above it in a trace is not its caller.
#pragma once

#include "query/analysis/profile/profile.h"
#include "query/analysis/reasons/draft.h"

// The frames of a run that entered the function in one way. Those of the trace are rows of `sites`.
struct entrance {
	uint32_t above, own;
	uint32_t tail_caller; // or NONE
	uint32_t flags;       // NODE_UNWOUND and NODE_PARENT_UNSURE
	uint64_t count;
};

// A zeroed one is empty.
struct real_caller {
	struct text above;  // the name of the frame that the trace shows
	struct text hidden; // of the caller, if the code proves that it is another; else empty
	enum frame_kind hidden_as;
};

MUST_USE struct error *real_caller_find(const struct draft *draft, const struct run_entry *entry,
                                        const struct run *run, const struct entrance *entrance,
                                        struct real_caller *real);
void real_caller_free(struct real_caller *real);
