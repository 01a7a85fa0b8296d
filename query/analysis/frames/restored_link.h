// The frames that are certain to lie between one recorded frame and the next.
#pragma once

#include "query/analysis/frames/hidden_frames.h"

// What all the possible chains agree on: their common start, a gap if they differ, their common
// end.
struct agreement {
	hidden_frames frames;
	bool any; // there is a chain at all
};

// Each of these replaces `agreed`. Both places are of one profile; `caller` has an index and a
// body.

// `caller` was the top of the stack when `callee` was entered.
void link_traced_call(const struct profile_place *caller, const struct profile_place *callee,
                      unsigned hiding, struct agreement *agreed);

// `callee` was entered straight after `caller` left by a tail exit.
void link_tail_exit(const struct profile_place *caller, const struct profile_place *callee,
                    unsigned hiding, struct agreement *agreed);

// `caller` is the next frame out from `callee` in a sample.
void link_sampled(const struct profile_place *caller, const struct profile_place *callee,
                  unsigned hiding, struct agreement *agreed);

// Whether a sampled place is known to be waiting for a call to return.
bool place_is_return_address(const struct profile_place *place);

// Whether a tail exit of `caller` is always followed by the entry of a logged body: of `callee`,
// or, where the log has no losses, of any.
bool tail_exit_leads_on(const struct profile_place *caller, const struct profile_place *callee,
                        unsigned hiding);
