#include "query/analysis/frames/own_frames.h"

#include "query/analysis/frames/hidden_frames.h"

struct folder {
	struct profile *profile;
	bool restored;
	profile_nodes recorded;
	vec_u32 moved_to; // for each recorded node: the innermost own frame down to it, or NONE
	uint32_t other;   // the root for stacks without one, once it is needed
	hidden_frames inlined;
	vec_u32 scratch;
};

static void folder_free(struct folder *folder)
{
	vec_free(&folder->recorded);
	vec_free(&folder->moved_to);
	vec_free(&folder->inlined);
	vec_free(&folder->scratch);
}

static bool is_own(const struct profile *profile, const struct index *index, uint32_t function)
{
	return index && function != NONE && profile_has_subject(profile, index) &&
	       !(index_function(index, function)->flags & FUNCTION_FOREIGN);
}

static bool row_is_own(const struct profile *profile, uint32_t row)
{
	const struct profile_function *function = &profile->functions.items[row];
	return is_own(profile, function->index, function->function);
}

static uint32_t add_node(struct profile *profile, struct profile_node node)
{
	node.tail_caller = NONE;
	VEC_PUSH(&profile->nodes, node);
	return (uint32_t)profile->nodes.count - 1;
}

// A closure, or a comparison, is often inlined into the library's template that calls it.
static uint32_t add_inlined_frames(struct folder *folder, uint32_t parent, uint32_t host)
{
	struct profile *profile = folder->profile;
	struct profile_place place = profile->places.items[host];
	if (folder->restored || place.body == NONE || !place.address)
		return parent;
	folder->inlined.count = 0;
	hidden_frames_inlined_at(place.index, place.body, place.address, &folder->scratch,
	                         &folder->inlined);
	VEC_EACH (frame, &folder->inlined) {
		if (!is_own(profile, place.index, frame->function))
			continue;
		uint32_t added = profile_add_place(profile, host, frame->function, frame->body);
		parent = add_node(profile,
		                  (struct profile_node){ parent, added, .kind = FRAME_INLINED });
	}
	return parent;
}

static uint32_t other_code(struct folder *folder)
{
	if (folder->other == NONE) {
		uint32_t place = profile_add_label(folder->profile, OTHER_CODE);
		folder->other = add_node(folder->profile, (struct profile_node){ NONE, place });
	}
	return folder->other;
}

static uint32_t fold_node(struct folder *folder, struct profile_node node)
{
	struct profile *profile = folder->profile;
	node.parent = node.parent == NONE ? NONE : folder->moved_to.items[node.parent];
	if (row_is_own(profile, profile->places.items[node.place].function))
		return add_node(profile, node);
	uint32_t caller = add_inlined_frames(folder, node.parent, node.place);
	// Samples move with their weight. Calls were calls of the function that is folded away.
	uint64_t count = profile->measure.traced ? 0 : node.count;
	if (count || node.self) {
		uint32_t heir = caller == NONE ? other_code(folder) : caller;
		profile->nodes.items[heir].count += count;
		profile->nodes.items[heir].self += node.self;
	}
	return caller;
}

void profile_keep_own(struct profile *profile, bool restored)
{
	SCOPED(folder_free)
	struct folder folder = { profile, restored, profile->nodes, .other = NONE };
	profile->nodes = (profile_nodes){ 0 };
	VEC_EACH (node, &folder.recorded)
		VEC_PUSH(&folder.moved_to, fold_node(&folder, *node));
	size_t kept = 0;
	VEC_EACH (timing, &profile->timings)
		if (row_is_own(profile, timing->function))
			profile->timings.items[kept++] = *timing;
	profile->timings.count = kept;
	profile_name_objects(profile);
}
