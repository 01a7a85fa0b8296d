// The fold's tree of call paths: where an entry belongs, given what came before it.
#pragma once

#include "indexer/xray/fold/trace_fold.h"

// Marks a thread's context as the node that just left by a tail exit.
#define AFTER_TAIL_EXIT (1U << 31)

// In place of a node: the low bits count frames that must have been left without an exit.
#define MUST_UNWIND (1U << 31)

// The row of `id` on `thread`, which is added if it is new.
uint32_t call_tree_tally(struct trace_fold *fold, uint32_t thread, uint32_t id);

// The node for a call of `id` from the node `parent`, which is added if it is new.
uint32_t call_tree_child(struct trace_fold *fold, uint32_t thread, uint32_t parent, uint32_t id);

// Decides, and remembers in `fold->edges`, what an entry of `id` leads to from `context`.
uint32_t call_tree_resolve(struct trace_fold *fold, uint32_t thread, uint32_t context, uint32_t id);

// Sets NODE_PARENT_UNSURE, once the log has ended.
void call_tree_doubt_parents(struct trace_fold *fold);
