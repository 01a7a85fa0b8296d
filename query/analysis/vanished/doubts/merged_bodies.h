// gcc writes no debug info for a function that it merged with an identical one, so the index can
// only guess what is inlined there. The source of those that may have run says more.
#pragma once

#include "query/analysis/vanished/doubts/doubts.h"

// Sets `may_be_in_merged` for what such a function could have inlined.
void merged_bodies_follow(struct doubts *doubts, const struct observed *observed);
