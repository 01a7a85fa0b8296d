// Follows control backwards from code that ran, to see whether it came the way that the source has.
#pragma once

#include "query/analysis/lines/spots/host_walk.h"

// Keeps a long function from taking quadratic time.
enum { MOST_BLOCKS_BACK = 64 };

// Call once for a host, when `blocks` say which may have run.
void approach_link_blocks(struct host_walk *walk);

// Adds to `pending` the blocks that lead to this one and may have run, each once in a `visit`.
// Returns how many ways there are from them.
unsigned approach_queue_predecessors(struct host_walk *walk, const struct cut_block *block);

// What it shows of the statement of `level` that `piece` of `block` ran. `is_firm` says that the
// optimiser cannot have done it early, as it cannot a call or a branch.
enum hit approach_weigh(struct host_walk *walk, const struct cut_block *block,
                        const struct piece *piece, struct level level, bool is_firm);

// Whether the statement is in an arm of a switch, and control came to it by that switch's jump.
bool approach_passed_switch(struct host_walk *walk, const struct cut_block *block,
                            const struct piece *piece, struct level level);
