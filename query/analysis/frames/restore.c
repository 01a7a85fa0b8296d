#include "query/analysis/frames/restore.h"

#include "query/analysis/code/call_sites.h"
#include "query/analysis/frames/restored_link.h"
#include "query/analysis/inference/logged_edges.h"

enum link_kind { LINK_CALL, LINK_TAIL_EXIT, LINK_SAMPLED, LINK_LEAF };

// A restored frame; a `place` of NONE is a gap.
struct step {
	uint32_t place;
	enum frame_kind kind;
};

struct link {
	struct span steps;
	bool possible; // the code has some way from the one frame to the other
};

struct restorer {
	struct profile *profile;
	unsigned traced_hiding;
	profile_nodes recorded;
	vec_u32 moved_to; // for each recorded node
	// A tree asks about the same two places many times.
	struct map link_rows;
	VEC(struct link) links;
	VEC(struct step) steps;
	struct agreement agreed;
	vec_u32 scratch;
};

static void restorer_free(struct restorer *restorer)
{
	vec_free(&restorer->recorded);
	vec_free(&restorer->moved_to);
	map_free(&restorer->link_rows);
	vec_free(&restorer->links);
	vec_free(&restorer->steps);
	vec_free(&restorer->agreed.frames);
	vec_free(&restorer->scratch);
}

static void agree(struct restorer *restorer, enum link_kind kind, struct profile_place from,
                  struct profile_place to, unsigned hiding)
{
	struct agreement *agreed = &restorer->agreed;
	agreed->frames.count = 0;
	agreed->any = true; // nothing speaks against a link from code that is not indexed
	if (from.body == NONE)
		return;
	if (kind == LINK_CALL)
		link_traced_call(&from, &to, hiding, agreed);
	else if (kind == LINK_TAIL_EXIT)
		link_tail_exit(&from, &to, hiding, agreed);
	else if (kind == LINK_SAMPLED)
		link_sampled(&from, &to, hiding, agreed);
	else if (from.address)
		hidden_frames_inlined_at(from.index, from.body, from.address, &restorer->scratch,
		                         &agreed->frames);
	// No other binary can enter a function that only its own binary's calls lead to.
	if (to.index != from.index && to.body != NONE &&
	    to.body < index_body_code_count(to.index) &&
	    host_callers_known(to.index, body_host(to.index, to.body)))
		VEC_PUSH(&agreed->frames, (struct hidden_frame){ .function = NONE });
}

static struct link find_link(struct restorer *restorer, enum link_kind kind, uint32_t from,
                             uint32_t to, unsigned hiding)
{
	struct profile *profile = restorer->profile;
	struct profile_place callee = profile->places.items[to];
	uint64_t key = hash_combine(hash_u64(map_key(from, callee.body)), (uintptr_t)callee.index);
	uint32_t row = map_intern(&restorer->link_rows, hash_combine(key, map_key(kind, hiding)),
	                          (uint32_t)restorer->links.count);
	if (row < restorer->links.count)
		return restorer->links.items[row];
	agree(restorer, kind, profile->places.items[from], callee, hiding);
	struct link link = { { (uint32_t)restorer->steps.count,
		               (uint32_t)restorer->agreed.frames.count },
		             restorer->agreed.any };
	VEC_EACH (frame, &restorer->agreed.frames) {
		uint32_t place =
		        frame->function == NONE
		                ? NONE
		                : profile_add_place(profile, from, frame->function, frame->body);
		VEC_PUSH(&restorer->steps, (struct step){ place, frame->kind });
	}
	VEC_PUSH(&restorer->links, link);
	return link;
}

// Adds the link's frames below `node.parent`, and returns `node` as it belongs below them.
static struct profile_node add_link(struct restorer *restorer, struct link link,
                                    struct profile_node node)
{
	profile_nodes *nodes = &restorer->profile->nodes;
	node.gap = !link.possible;
	for (uint32_t i = 0; i < link.steps.count; i++) {
		struct step step = restorer->steps.items[link.steps.first + i];
		if (step.place != NONE) {
			VEC_PUSH(nodes, (struct profile_node){ .parent = node.parent,
			                                       .place = step.place,
			                                       .tail_caller = NONE,
			                                       .kind = (uint8_t)step.kind,
			                                       .gap = node.gap });
			node.parent = (uint32_t)nodes->count - 1;
		}
		node.gap = step.place == NONE;
	}
	return node;
}

static uint32_t add_node(struct restorer *restorer, struct profile_node node)
{
	node.tail_caller = NONE;
	VEC_PUSH(&restorer->profile->nodes, node);
	return (uint32_t)restorer->profile->nodes.count - 1;
}

// Adds the node below the frame that its recorded parent became.
static uint32_t add_below_parent(struct restorer *restorer, enum link_kind kind,
                                 struct profile_node node, unsigned hiding)
{
	if (node.parent == NONE) {
		node.gap = node.flags & NODE_CUT;
		return add_node(restorer, node);
	}
	struct link link = find_link(restorer, kind, restorer->recorded.items[node.parent].place,
	                             node.place, hiding);
	node.parent = restorer->moved_to.items[node.parent];
	return add_node(restorer, add_link(restorer, link, node));
}

// An entry after a tail exit need not be the jump's target: the jump may have gone to code that is
// not logged, and the parent have made the call afterwards.
static bool only_jump_explains(struct restorer *restorer, const struct profile_node *node)
{
	const struct profile_place *places = restorer->profile->places.items;
	const struct profile_place *jumper =
	        &places[restorer->recorded.items[node->tail_caller].place];
	if (tail_exit_leads_on(jumper, &places[node->place], restorer->traced_hiding))
		return true;
	return node->parent != NONE &&
	       !find_link(restorer, LINK_CALL, restorer->recorded.items[node->parent].place,
	                  node->place, restorer->traced_hiding)
	                .possible;
}

static uint32_t add_traced(struct restorer *restorer, struct profile_node node)
{
	unsigned hiding = restorer->traced_hiding;
	uint32_t jumper =
	        node.tail_caller == NONE ? NONE : restorer->recorded.items[node.tail_caller].place;
	if (jumper != NONE && restorer->profile->places.items[jumper].body != NONE) {
		struct link link = find_link(restorer, LINK_TAIL_EXIT, jumper, node.place, hiding);
		if (link.possible && only_jump_explains(restorer, &node)) {
			node.parent = restorer->moved_to.items[node.tail_caller];
			restorer->profile->nodes.items[node.parent].kind = FRAME_TAIL_CALLER;
			return add_node(restorer, add_link(restorer, link, node));
		}
	}
	if (node.parent != NONE && (node.flags & NODE_PARENT_UNSURE)) {
		node.parent = restorer->moved_to.items[node.parent];
		node.gap = true;
		return add_node(restorer, node);
	}
	if (jumper != NONE || node.flags & NODE_AFTER_TAIL_EXIT)
		hiding |= HIDES_LAST_JUMP;
	return add_below_parent(restorer, LINK_CALL, node, hiding);
}

// The samples that end here belong to the innermost copy at their address.
static void move_samples_inward(struct restorer *restorer, uint32_t row)
{
	profile_nodes *nodes = &restorer->profile->nodes;
	struct profile_node leaf = nodes->items[row];
	struct link link = find_link(restorer, LINK_LEAF, leaf.place, leaf.place, 0);
	uint32_t innermost =
	        add_link(restorer, link, (struct profile_node){ .parent = row }).parent;
	nodes->items[row].count = nodes->items[row].self = 0;
	nodes->items[innermost].count = leaf.count;
	nodes->items[innermost].self = leaf.self;
}

static uint32_t add_sampled(struct restorer *restorer, struct profile_node node)
{
	unsigned hiding = HIDES_LAST_JUMP;
	// Only a return address shows that a frame was linked: else this is where a sample, or the
	// kernel, interrupted the function.
	if (!(node.flags & NODE_UNWOUND))
		hiding |= HIDES_SKIPPED |
		          (place_is_return_address(&restorer->profile->places.items[node.place])
		                   ? 0
		                   : HIDES_LEAF_CALLER);
	uint32_t row = add_below_parent(restorer, LINK_SAMPLED, node, hiding);
	if (node.count || node.self)
		move_samples_inward(restorer, row);
	return row;
}

// XRay's time filter drops a quick tail caller but keeps its slow callee.
static unsigned traced_hiding(const struct selection *selection)
{
	VEC_EACH (run, &selection->runs)
		if (run_is_traced(run) && !run_keeps_every_frame(run))
			return HIDES_SLEDLESS | HIDES_LAST_JUMP;
	return HIDES_SLEDLESS;
}

void profile_restore(struct profile *profile)
{
	SCOPED(restorer_free)
	struct restorer restorer = { profile, traced_hiding(profile->selection), profile->nodes };
	profile->nodes = (profile_nodes){ 0 };
	VEC_EACH (node, &restorer.recorded)
		VEC_PUSH(&restorer.moved_to, profile->measure.traced
		                                     ? add_traced(&restorer, *node)
		                                     : add_sampled(&restorer, *node));
	profile_name_objects(profile);
}
