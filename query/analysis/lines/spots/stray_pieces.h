// Even without optimisation, code can have the place of a statement that does not run with it. In
// `for (...) if (test) work();` the destructors and the jump that end the scope have that of
// `work()`. And gcc lets one `break` stand for all the ways of a test that lead where it does.
#pragma once

#include "query/analysis/lines/spots/host_walk.h"

// For an unoptimised host. Takes its spot from each end of a scope that ran without its statement,
// and sets SPOT_MERGED on each shared jump that ran.
void stray_pieces_disown(struct host_walk *walk);

// Optimised code has no first instruction to go by. Whether the function that the string `symbol`
// names, called or inlined at the spot by clang, may be a destructor that ends a scope there.
bool is_stray_destructor(const struct host_walk *walk, const struct spot *spot, uint32_t symbol);
