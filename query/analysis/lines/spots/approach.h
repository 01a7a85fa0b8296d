// Follows control backwards from code that ran, to see whether it came the way that the source has.
#pragma once

#include "query/analysis/lines/spots/host_walk.h"

// Call once for a host, when `blocks` say which may have run.
void approach_link_blocks(struct host_walk *walk);

// What it shows of the statement of `level` that `piece` of `block` ran. `is_firm` says that the
// optimiser cannot have done it early, as it cannot a call or a branch.
enum hit approach_weigh(struct host_walk *walk, const struct cut_block *block,
                        const struct piece *piece, struct level level, bool is_firm);

// Whether the statement is in an arm of a switch, and control came to it by that switch's jump.
bool approach_passed_switch(struct host_walk *walk, const struct cut_block *block,
                            const struct piece *piece, struct level level);
