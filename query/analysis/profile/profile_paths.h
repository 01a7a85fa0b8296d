// A profile's tree with one node for each sequence of functions: the rows of `stacks`.
#pragma once

#include "query/analysis/profile/profile.h"

struct call_path {
	uint32_t parent;   // NONE for a root
	uint32_t function; // in `profile.functions`
	uint32_t depth;    // 0 for a root
	uint32_t end;      // the row after the last one below it
	uint8_t kind;      // enum frame_kind
	bool gap;          // as in `struct profile_node`
	uint64_t count, self;
	uint64_t total_count, total; // with all that is below it
};

// In preorder, with siblings sorted by name.
typedef VEC(struct call_path) call_paths;

// `focus` is NULL, or has a flag for each of `profile.functions`: then only paths through a
// flagged function count. Paths with neither count nor weight at or below them are left out.
void profile_paths(const struct profile *profile, const bool *focus, call_paths *paths);

// Replaces `rows` with the path to `row`, root first.
void call_path_rows(const call_paths *paths, uint32_t row, vec_u32 *rows);

// Replaces `rows` with the paths that have a count or a weight of their own.
void call_paths_heaviest_first(const call_paths *paths, vec_u32 *rows);

void call_paths_sum(const call_paths *paths, uint64_t *weight, uint64_t *count);
