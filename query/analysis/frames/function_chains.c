#include "query/analysis/frames/function_chains.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/frames/chain_goal.h"
#include "query/analysis/frames/pointer_targets.h"

enum { MOST_CHAINS = 100, MOST_BODIES = 8, MOST_POINTER_BODIES = 3 };

struct pointer_call {
	uint32_t call, skipped_copies;
};

struct collector {
	const struct index *index;
	uint32_t caller, callee;
	struct function_chains *found;
	const struct chain_search *search;
	struct map seen;
	uint32_t xref, call, export; // that the search is following, or NONE
	VEC(struct pointer_call) pointer_calls;
	struct pointer_guesses guesses;
};

static bool has_split_part(const struct index *index, uint32_t function)
{
	struct span bodies = index_function(index, function)->bodies;
	for (uint32_t i = 0; i < bodies.count; i++)
		if (body_is_split_part(index, *index_function_body(index, bodies.first + i)))
			return true;
	return false;
}

// The two parts of a function that gcc split are one frame of the source.
static bool is_extra_part(const struct collector *collector, const hidden_frames *chain, size_t at)
{
	const struct hidden_frame *frame = &chain->items[at];
	uint32_t next = at + 1 < chain->count ? frame[1].function : collector->callee;
	if (frame->copy != NONE && copy_rejoins_split(collector->index, frame->copy))
		return true;
	return (frame->function == next || (!at && frame->function == collector->caller)) &&
	       has_split_part(collector->index, frame->function);
}

static bool collect(void *context, const hidden_frames *chain)
{
	struct collector *collector = context;
	struct function_chains *found = collector->found;
	if (collector->search->judge && !collector->search->past_pointer)
		return true;
	uint32_t first = (uint32_t)found->frames.count;
	uint64_t key = collector->export;
	for (size_t at = 0; at < chain->count; at++) {
		if (is_extra_part(collector, chain, at))
			continue;
		key = hash_combine(key, map_key(chain->items[at].function, chain->items[at].kind));
		VEC_PUSH(&found->frames, chain->items[at]);
	}
	if (map_intern(&collector->seen, key, (uint32_t)found->chains.count) < found->chains.count)
		found->frames.count = first;
	else
		VEC_PUSH(&found->chains,
		         (struct function_chain){ { first, (uint32_t)found->frames.count - first },
		                                  collector->xref,
		                                  collector->call,
		                                  collector->search->last_host,
		                                  collector->export });
	return found->chains.count < MOST_CHAINS;
}

// gcc's call from the first part of a function to the rest is none of the source's.
static bool joins_parts(const struct index *index, uint32_t function, const struct call *call)
{
	return call->callee != NONE && index_body(index, call->callee)->function == function &&
	       body_is_split_part(index, call->callee) &&
	       body_host(index, call->caller) != call->callee;
}

static void search_call(struct chain_search *search, uint32_t call, uint32_t skipped_copies)
{
	struct collector *collector = search->context;
	const struct call *row = index_call(search->index, call);
	if (row->flags & CALL_INDIRECT)
		VEC_PUSH(&collector->pointer_calls, (struct pointer_call){ call, skipped_copies });
	else if (!joins_parts(search->index, collector->caller, row))
		chain_search_from_call(search, call, skipped_copies);
}

static void search_body(struct chain_search *search, uint32_t body)
{
	uint32_t host = body_host(search->index, body);
	SCOPED(vec_free) vec_u32 calls = { 0 };
	host_calls(search->index, host, &calls);
	chain_search_within(search, host, NONE);
	for (size_t i = 0; i < calls.count && !search->stopped; i++)
		search_call(search, calls.items[i], 0);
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
			search_call(search, call, row->depth);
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

static void follow_pointer(struct chain_search *search, struct pointer_call call,
                           const struct map *targets)
{
	struct collector *collector = search->context;
	collector->call = call.call;
	VEC_EACH (host, &search->goal->open_ends) {
		collector->xref = map_get(targets, *host);
		if (collector->xref != NONE && !search->stopped)
			chain_search_from_pointer(search, call.call, call.skipped_copies, *host);
	}
}

static void follow_pointers(struct chain_search *search)
{
	struct collector *collector = search->context;
	if (!search->goal->open_ends.count || !collector->pointer_calls.count)
		return;
	SCOPED(map_free) struct map targets = { 0 };
	uint32_t last_host = NONE;
	VEC_EACH (call, &collector->pointer_calls) {
		uint32_t host = call_host(search->index, call->call);
		if (host != last_host) {
			map_free(&targets);
			pointer_targets_near(search->index, host, &targets);
		}
		last_host = host;
		follow_pointer(search, *call, &targets);
	}
	collector->found->has_open_calls = collector->found->chains.count;
	if (collector->found->has_open_calls)
		return;
	pointer_targets_all(search->index, &targets);
	VEC_EACH (call, &collector->pointer_calls)
		follow_pointer(search, *call, &targets);
}

static bool judge_pointer(void *context, uint32_t call, uint32_t host, uint32_t target)
{
	struct collector *collector = context;
	collector->call = call;
	collector->xref = pointer_guess(&collector->guesses, call, host, target);
	return collector->xref != NONE;
}

// A dispatcher is often a small function without a sled, or one that leaves by a jump.
static void follow_hidden_pointers(struct chain_search *search)
{
	struct collector *collector = search->context;
	collector->guesses.index = search->index;
	search->judge = judge_pointer;
	search->most_bodies = MOST_BODIES;
	search_function(search, index_function(search->index, collector->caller));
	pointer_guesses_free(&collector->guesses);
}

// Of the ways in which the caller and its inlined callees could use one pointer, the nearest are
// the likeliest. Hidden frames may call several pointers, so there each call keeps its nearest.
static void keep_shortest_candidates(struct function_chains *found, bool per_call)
{
	SCOPED(map_free) struct map lengths = { 0 };
	size_t count = 0;
	VEC_EACH (chain, &found->chains)
		if (chain->xref == NONE ||
		    map_intern(&lengths, map_key(chain->xref, per_call ? chain->call : 0),
		               chain->frames.count) == chain->frames.count)
			found->chains.items[count++] = *chain;
	found->chains.count = count;
}

static int compare_chains(const void *left, const void *right)
{
	const struct function_chain *one = left, *other = right;
	if ((one->xref == NONE) != (other->xref == NONE))
		return one->xref == NONE ? -1 : 1;
	return COMPARE(map_key(one->frames.count, one->frames.first),
	               map_key(other->frames.count, other->frames.first));
}

static struct chain_search search_towards(struct chain_end callee, struct collector *collector)
{
	// Without sleds there is no log, and every frame would count as hidden from it.
	struct chain_search search = {
		.index = collector->index,
		.hiding = HIDES_SKIPPED | HIDES_LAST_JUMP |
		          (index_sled_count(collector->index) ? HIDES_SLEDLESS : 0),
		.visit = collect,
		.context = collector,
	};
	if (callee.function == NONE)
		chain_search_aim_at_import(&search, callee.import);
	else
		chain_search_aim_at_function(&search, callee.function);
	return search;
}

void function_chains_from_exports(const struct index *index, struct chain_end callee,
                                  struct function_chains *found)
{
	if (!index_body_code_count(index) || !index_export_count(index))
		return;
	struct collector collector = { index, NONE,         callee.function,
		                       found, .xref = NONE, .call = NONE };
	SCOPED(chain_search_free) struct chain_search search = search_towards(callee, &collector);
	collector.search = &search;
	search.most_bodies = MOST_BODIES;
	for (uint32_t row = 0; row < index_export_count(index) && !search.stopped; row++) {
		collector.export = row;
		if (index_export(index, row)->node < index_body_count(index))
			chain_search_from_outside(&search,
			                          body_host(index, index_export(index, row)->node));
	}
	found->cut_short = search.cut_short || search.stopped;
	map_free(&collector.seen);
}

void function_chains_find(const struct index *index, uint32_t caller, struct chain_end callee,
                          struct function_chains *found)
{
	if (!index_body_code_count(index))
		return;
	struct collector collector = { index,        caller,       callee.function, found,
		                       .xref = NONE, .call = NONE, .export = NONE };
	SCOPED(chain_search_free) struct chain_search search = search_towards(callee, &collector);
	collector.search = &search;
	// Deepening step by step finds the short chains before the limits are used up.
	do {
		search.cut_short = false;
		collector.pointer_calls.count = 0;
		search_function(&search, index_function(index, caller));
	} while (search.cut_short && !search.stopped && ++search.most_bodies <= MOST_BODIES);
	search.most_bodies = MOST_POINTER_BODIES;
	bool cut_short = search.cut_short;
	follow_pointers(&search);
	if (!found->chains.count && search.goal->open_ends.count)
		follow_hidden_pointers(&search);
	found->cut_short = cut_short || search.stopped;
	VEC_SORT(&found->chains, compare_chains);
	keep_shortest_candidates(found, search.judge);
	map_free(&collector.seen);
	vec_free(&collector.pointer_calls);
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
