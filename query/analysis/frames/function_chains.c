#include "query/analysis/frames/function_chains.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

enum { MOST_CHAINS = 100, MOST_BODIES = 8 };

struct collector {
	struct function_chains *found;
	struct map seen;
};

static bool collect(void *context, const hidden_frames *chain)
{
	struct collector *collector = context;
	struct function_chains *found = collector->found;
	uint64_t key = 0;
	VEC_EACH (frame, chain)
		key = hash_combine(key, map_key(frame->function, frame->kind));
	if (map_intern(&collector->seen, key, (uint32_t)found->chains.count) < found->chains.count)
		return true;
	VEC_PUSH(&found->chains,
	         (struct span){ (uint32_t)found->frames.count, (uint32_t)chain->count });
	VEC_APPEND(&found->frames, chain->items, chain->count);
	return found->chains.count < MOST_CHAINS;
}

static void search_body(struct chain_search *search, uint32_t body)
{
	uint32_t host = body_host(search->index, body);
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(search->index, host, &calls);
	chain_search_within(search, host, NONE);
	for (size_t i = 0; i < calls.count && !search->stopped; i++)
		chain_search_from_call(search, calls.items[i], 0);
}

static void search_copy(struct chain_search *search, uint32_t copy)
{
	const struct index *index = search->index;
	const struct inline_copy *row = index_copy(index, copy);
	chain_search_within(search, row->body, copy);
	struct span ranges = index_copy_ranges(index, copy);
	for (uint32_t i = 0; i < ranges.count; i++) {
		const struct code_range *range = index_range(index, ranges.first + i);
		for (uint32_t call = item_lower_bound(&index->item, INDEX_CALLS, range->offset);
		     call < index_call_count(index) && !search->stopped &&
		     index_call(index, call)->offset - range->offset < range->size;
		     call++)
			chain_search_from_call(search, call, row->depth);
	}
}

static void search_function(struct chain_search *search, const struct function *function)
{
	const struct index *index = search->index;
	for (uint32_t i = 0; i < function->bodies.count; i++) {
		uint32_t body = *index_function_body(index, function->bodies.first + i);
		if (index_body(index, body)->owner == body)
			search_body(search, body);
	}
	for (uint32_t i = 0; i < function->copies.count && !search->stopped; i++)
		search_copy(search, *index_function_copy(index, function->copies.first + i));
}

static int compare_lengths(const void *left, const void *right)
{
	const struct span *one = left, *other = right;
	return COMPARE(map_key(one->count, one->first), map_key(other->count, other->first));
}

void function_chains_find(const struct index *index, uint32_t caller, uint32_t callee,
                          struct function_chains *found)
{
	if (!index_body_code_count(index))
		return;
	struct collector collector = { found };
	// Without sleds there is no log, and every frame would count as hidden from it.
	SCOPED(chain_search_free)
	struct chain_search search = {
		.index = index,
		.hiding = HIDES_SKIPPED | HIDES_LAST_JUMP |
		          (index_sled_count(index) ? HIDES_SLEDLESS : 0),
		.visit = collect,
		.context = &collector,
	};
	chain_search_aim_at_function(&search, callee);
	// Deepening step by step finds the short chains before the limits are used up.
	do {
		search.cut_short = false;
		search_function(&search, index_function(index, caller));
	} while (search.cut_short && !search.stopped && ++search.most_bodies <= MOST_BODIES);
	found->cut_short = search.cut_short || search.stopped;
	VEC_SORT(&found->chains, compare_lengths);
	map_free(&collector.seen);
}

void function_chains_free(struct function_chains *found)
{
	vec_free(&found->frames);
	vec_free(&found->chains);
}

struct call_site frame_call_site(const struct index *index, const struct hidden_frame *frame,
                                 const struct hidden_frame *next)
{
	if (next && next->copy != NONE)
		return *index_call_site(index, next->copy);
	const struct line *line =
	        frame->call == NONE ? NULL : index_line_at(index, call_address(index, frame->call));
	return line ? (struct call_site){ line->file, line->line, line->column }
	            : (struct call_site){ 0 };
}
