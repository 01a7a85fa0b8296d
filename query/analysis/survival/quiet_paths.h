// The paths through a body on which nothing happens that would leave a trace. Only those can be
// what a vanished call did.
#pragma once

#include "db/tables/index.h"

// A zeroed one is empty.
struct quiet_paths {
	VEC(struct code_range)
	code; // the blocks on such paths from the entry to an exit, ascending
};

// `calls` are the block's.
typedef bool block_test(void *context, const struct block *block, struct span calls);

// The flow of `host` must be known.
void quiet_paths_find(const struct index *index, uint32_t host, block_test *leaves_trace,
                      void *context, struct quiet_paths *paths);
void quiet_paths_free(struct quiet_paths *paths);

bool quiet_paths_overlap(const struct quiet_paths *paths, struct code_range range);
