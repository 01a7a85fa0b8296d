#include "indexer/xray/fold/call_tree.h"

#include "db/base/limits.h"

enum {
	// Tail calls can go on for ever, as in an interpreter, and each chain is a path of its own.
	LONGEST_TAIL_CHAIN = 8,
	CROWDED_TREE = 1 << 17, // from here on, only the last tail caller is remembered
	CATCHER_REACH = 1024,   // how far up the stack a catching frame is looked for
};

uint32_t call_tree_tally(struct trace_fold *fold, uint32_t thread, uint32_t id)
{
	uint32_t fresh = (uint32_t)fold->tallies.count;
	uint32_t row = map_intern(&fold->tally_rows, map_key(thread, id), fresh);
	fold->has_object[id_object(id)] = true;
	if (row == fresh)
		VEC_PUSH(&fold->tallies,
		         (struct tally){ .min = UINT64_MAX,
		                         .shape = (uint8_t)guide_shape(fold->guide, id),
		                         .id = id,
		                         .thread = thread,
		                         .first_ticks = fold->threads.items[thread].last_ticks });
	return row;
}

static uint32_t id_of(const struct trace_fold *fold, uint32_t node)
{
	return fold->tallies.items[fold->nodes.items[node].tally].id;
}

static uint32_t add_node(struct trace_fold *fold, uint32_t thread, uint32_t parent, uint32_t id)
{
	uint32_t tally = call_tree_tally(fold, thread, id);
	VEC_PUSH(&fold->nodes,
	         (struct fold_node){ .parent = parent,
	                             .tally = tally,
	                             .tail_caller = NONE,
	                             .depth = (uint16_t)(fold->nodes.items[parent].depth + 1) });
	return (uint32_t)fold->nodes.count - 1;
}

static bool is_full(const struct trace_fold *fold)
{
	return fold->edges.count >= LIMIT_TRACED_PATHS;
}

// Past the limits a call keeps its function, count and time, and loses a part of its path.
uint32_t call_tree_child(struct trace_fold *fold, uint32_t thread, uint32_t parent, uint32_t id)
{
	if (fold->nodes.items[parent].depth == LIMIT_TRACED_PATH_DEPTH) {
		fold->repairs.past_limits++;
		parent = fold->nodes.items[parent].parent;
	}
	uint32_t node = map_get(&fold->edges, map_key(parent, id));
	if (!(node & MUST_UNWIND))
		return node;
	uint32_t root = fold->threads.items[thread].frames.items[0].node;
	bool cut = is_full(fold) && parent != root;
	if (cut) {
		fold->repairs.past_limits++;
		parent = root;
		node = map_get(&fold->edges, map_key(root, id));
	}
	if (node & MUST_UNWIND) {
		node = add_node(fold, thread, parent, id);
		map_put(&fold->edges, map_key(parent, id), node);
	}
	fold->nodes.items[node].flags |= cut ? NODE_CUT : 0;
	return node;
}

// How far above `top` the nearest frame is that can have made a call of `id`, or 0.
static uint32_t frames_up_to_caller(struct trace_fold *fold, uint32_t top, uint32_t id,
                                    bool must_catch)
{
	const struct fold_node *nodes = fold->nodes.items;
	uint32_t frames = 1;
	for (uint32_t node = nodes[top].parent; nodes[node].depth && frames < CATCHER_REACH;
	     node = nodes[node].parent, frames++)
		if (guide_shows_call(fold->guide, id_of(fold, node), id) &&
		    (!must_catch || guide_shows_catch(fold->guide, id_of(fold, node))))
			return frames;
	return 0;
}

// An exception or longjmp logs nothing. It shows when the top frame cannot have made a call that
// one further up can. Returns the number of frames between, else 0.
static uint32_t frames_left_silently(struct trace_fold *fold, uint32_t top, uint32_t id)
{
	const struct fold_node *nodes = fold->nodes.items;
	if (nodes[top].depth < 2 || nodes[top].depth == LIMIT_TRACED_PATH_DEPTH ||
	    !guide_rules_out_call(fold->guide, id_of(fold, top), id))
		return 0;
	return frames_up_to_caller(fold, top, id, true)
	               ?: frames_up_to_caller(fold, top, id, false);
}

void call_tree_doubt_parents(struct trace_fold *fold)
{
	VEC_EACH (node, &fold->nodes)
		if (node->parent != NONE &&
		    (fold->nodes.items[node->parent].flags & NODE_LEFT_SILENTLY) &&
		    frames_up_to_caller(fold, node->parent, fold->tallies.items[node->tally].id,
		                        true))
			node->flags |= NODE_PARENT_UNSURE;
}

static bool extends_tail_chain(const struct trace_fold *fold, uint32_t tail_caller, uint32_t id)
{
	const struct fold_node *nodes = fold->nodes.items;
	unsigned longest = fold->nodes.count < CROWDED_TREE ? LONGEST_TAIL_CHAIN : 1;
	if (nodes[tail_caller].tail_chain >= longest || is_full(fold) ||
	    nodes[tail_caller].depth == LIMIT_TRACED_PATH_DEPTH)
		return false;
	for (uint32_t node = tail_caller; node != NONE; node = nodes[node].tail_caller)
		if (id_of(fold, node) == id)
			return false;
	return true;
}

uint32_t call_tree_resolve(struct trace_fold *fold, uint32_t thread, uint32_t context, uint32_t id)
{
	uint32_t top = VEC_LAST(&fold->threads.items[thread].frames).node;
	uint32_t tail_caller = context & AFTER_TAIL_EXIT ? context & ~AFTER_TAIL_EXIT : NONE;
	if (tail_caller != NONE &&
	    guide_rules_out_tail_call(fold->guide, id_of(fold, tail_caller), id))
		tail_caller = NONE;
	uint64_t past_limits = fold->repairs.past_limits;
	uint32_t result = frames_left_silently(fold, top, id);
	if (result) {
		result |= MUST_UNWIND;
	} else if (tail_caller != NONE && extends_tail_chain(fold, tail_caller, id)) {
		result = add_node(fold, thread, top, id);
		fold->nodes.items[result].flags = NODE_AFTER_TAIL_EXIT;
		fold->nodes.items[result].tail_caller = tail_caller;
		fold->nodes.items[result].tail_chain =
		        fold->nodes.items[tail_caller].tail_chain + 1;
	} else {
		result = call_tree_child(fold, thread, top, id);
		fold->nodes.items[result].flags |= tail_caller != NONE ? NODE_AFTER_TAIL_EXIT : 0;
	}
	// A call past the limits comes here every time, and so is counted every time.
	if (past_limits == fold->repairs.past_limits && !is_full(fold))
		map_put(&fold->edges, map_key(context, id), result);
	return result;
}
