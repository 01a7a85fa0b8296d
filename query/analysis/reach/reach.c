#include "query/analysis/reach/reach.h"

#include "db/base/search.h"
#include "query/analysis/code/call_sites.h"
#include "query/analysis/reach/folded_calls.h"
#include "query/analysis/status/blind_code.h"

const char *reach_name(enum reach reach)
{
	static const char *const names[REACH_COUNT] = { [REACH_CALLED] = "called",
		                                        [REACH_POINTER] = "pointer",
		                                        [REACH_EXPORTED] = "exported",
		                                        [REACH_UNREACHABLE] = "unreachable" };
	return names[reach];
}

// A breadth-first search for each reach in turn, so a node is left once, by its best chain.
struct search {
	struct reach_map *map;
	vec_u32 queues[REACH_UNREACHABLE];
};

static void arrive(struct search *search, uint32_t node, struct arrival arrival)
{
	if (arrival.reach >= search->map->arrivals[node].reach)
		return;
	search->map->arrivals[node] = arrival;
	VEC_PUSH(&search->queues[arrival.reach], node);
}

// A chain is as good as its weakest link.
static enum reach reach_through(enum reach from, const struct reference *reference)
{
	if (reference->doubt)
		return from <= REACH_UNKNOWN ? REACH_UNKNOWN : REACH_UNPROVED;
	return reference->kind == REFERENCE_ADDRESS ? GREATER(from, REACH_POINTER) : from;
}

static void start_at_roots(struct search *search)
{
	static const uint8_t reaches[] = { [ROOT_ENTRY] = REACH_CALLED,
		                           [ROOT_EXPORT] = REACH_EXPORTED,
		                           [ROOT_DOUBTFUL] = REACH_UNKNOWN };
	SCOPED(vec_free) root_list roots = { 0 };
	graph_roots(&search->map->graph, &roots);
	VEC_EACH (root, &roots)
		arrive(search, root->node,
		       (struct arrival){ NONE, 0, root->kind, root->doubt, reaches[root->kind] });
}

static void start_in_subject(struct search *search, uint32_t subject, struct verdicts *verdicts)
{
	const struct reference_graph *graph = &search->map->graph;
	const struct index *index = graph->parts.items[subject].index;
	for (uint32_t body = 0; body < index_body_count(index); body++)
		if (verdicts->sightings.bodies[body] & MARK_RAN)
			arrive(search,
			       graph_number(graph, NODE_BODY, subject, body_host(index, body)),
			       (struct arrival){ NONE, .kind = START_RAN, .reach = REACH_CALLED });
}

static void spread(struct search *search, enum reach reach)
{
	SCOPED(vec_free) reference_list references = { 0 };
	for (size_t i = 0; i < search->queues[reach].count; i++) {
		uint32_t node = search->queues[reach].items[i];
		if (search->map->arrivals[node].reach != reach)
			continue;
		graph_references(&search->map->graph, node, &references);
		VEC_EACH (next, &references)
			arrive(search, next->to,
			       (struct arrival){ node, next->place, next->kind, next->doubt,
			                         (uint8_t)reach_through(reach, next) });
	}
	vec_free(&search->queues[reach]);
}

// An external function of which nothing shows that it was compiled here may be in another binary.
static bool may_be_elsewhere(const struct function *function)
{
	return !function->bodies.count && !function->copies.count &&
	       !(function->flags &
	         (FUNCTION_INTERNAL | FUNCTION_CODE_DROPPED | FUNCTION_FROM_SOURCE));
}

// Takes `unreachable` from the functions that reachable code may use unseen. The search of the
// source costs more than all the rest, so it waits until a function needs it.
static void start_at_unseen_uses(struct search *search, uint32_t subject)
{
	const struct index *index = search->map->graph.parts.items[subject].index;
	SCOPED(free_pointer) uint8_t *marks = marks_if_reachable_ran(search->map, subject);
	uint32_t blind = blind_code_that_ran(index, marks);
	SCOPED(free_pointer) struct vanishing *folded = NULL;
	for (uint32_t row = 0; row < index_function_count(index); row++) {
		uint32_t node = graph_number(&search->map->graph, NODE_FUNCTION, subject, row);
		if (search->map->arrivals[node].reach != REACH_UNREACHABLE)
			continue;
		const struct function *function = index_function(index, row);
		bool is_hidden = blind_code_may_hide(blind, function);
		uint8_t start = !is_hidden && function->flags & FUNCTION_INLINED
		                        ? START_FOLDED_CALL
		                        : START_COPIES_UNKNOWN;
		if (!is_hidden && !may_be_elsewhere(function)) {
			folded = folded ? folded : folded_calls_find(index, marks);
			if (!folded[row].ground)
				continue;
			start = folded[row].ground == GROUND_NO_SOURCE ? START_NO_SOURCE
			                                               : START_FOLDED_CALL;
		}
		arrive(search, node,
		       (struct arrival){ NONE, .kind = start, .reach = REACH_UNPROVED });
	}
}

void reach_map_build(const struct selection *selection, struct verdicts *verdicts,
                     struct reach_map *map)
{
	reference_graph_open(selection, &map->graph);
	map->arrivals = xcalloc(map->graph.node_count, sizeof *map->arrivals);
	for (uint32_t node = 0; node < map->graph.node_count; node++)
		map->arrivals[node] = (struct arrival){ NONE, .reach = REACH_UNREACHABLE };
	struct search search = { map };
	// What ran comes first: it is the nearest start that a reader can act on.
	for (uint32_t subject = 0; subject < selection->subjects.count; subject++)
		if (map->graph.parts.items[subject].readable)
			start_in_subject(&search, subject, &verdicts[subject]);
	start_at_roots(&search);
	for (enum reach reach = 0; reach < REACH_UNREACHABLE; reach++)
		spread(&search, reach);
}

void reach_map_prove(struct reach_map *map)
{
	if (map->proved)
		return;
	map->proved = true;
	struct search search = { map };
	for (uint32_t subject = 0; subject < map->graph.parts.count; subject++)
		if (map->graph.parts.items[subject].readable)
			start_at_unseen_uses(&search, subject);
	spread(&search, REACH_UNPROVED);
}

static void list_dead_references(struct reach_map *map)
{
	SCOPED(vec_free) reference_list references = { 0 };
	for (uint32_t node = 0; node < map->graph.node_count; node++) {
		if (map->arrivals[node].reach != REACH_UNREACHABLE)
			continue;
		graph_references(&map->graph, node, &references);
		VEC_EACH (next, &references)
			if (map->arrivals[next->to].reach == REACH_UNREACHABLE)
				VEC_PUSH(&map->dead_references, map_key(next->to, node));
	}
	vec_u64_sort_unique(&map->dead_references);
}

// Fills `nodes` with an unreachable node and all that lead to it.
static void find_ancestors(struct reach_map *map, uint32_t node, vec_u32 *nodes)
{
	if (!map->dead_references.count)
		list_dead_references(map);
	const vec_u64 *pairs = &map->dead_references;
	SCOPED(bitmap_free) struct bitmap seen = bitmap_new(map->graph.node_count);
	bitmap_add(&seen, node);
	VEC_PUSH(nodes, node);
	for (size_t i = 0; i < nodes->count; i++) {
		uint32_t to = nodes->items[i];
		uint32_t at = keys_below(pairs->items, (uint32_t)pairs->count, sizeof(uint64_t),
		                         sizeof(uint64_t), map_key(to, 0));
		for (; at < pairs->count && pairs->items[at] >> 32 == to; at++) {
			uint32_t from = (uint32_t)pairs->items[at];
			if (!bitmap_has(&seen, from))
				VEC_PUSH(nodes, from);
			bitmap_add(&seen, from);
		}
	}
}

// Whether start_at_unseen_uses() is sure to start at none of the nodes.
static bool are_clear(const struct reach_map *map, struct verdicts *verdicts, uint32_t subject,
                      const vec_u32 *nodes)
{
	const struct index *index = map->graph.parts.items[subject].index;
	SCOPED(free_pointer) uint8_t *marks = marks_if_reachable_ran(map, subject);
	uint32_t blind = blind_code_that_ran(index, marks);
	VEC_EACH (number, nodes) {
		struct graph_node node = graph_node(&map->graph, *number);
		if (node.kind != NODE_FUNCTION)
			continue;
		if (node.subject != subject)
			return false;
		const struct function *function = index_function(index, node.row);
		if (blind_code_may_hide(blind, function) || may_be_elsewhere(function) ||
		    !screen_clears(&verdicts[subject].screen, index, node.row))
			return false;
	}
	return true;
}

void reach_map_prove_one(struct reach_map *map, struct verdicts *verdicts, uint32_t subject,
                         uint32_t function)
{
	uint32_t node = graph_number(&map->graph, NODE_FUNCTION, subject, function);
	if (map->proved || map->arrivals[node].reach != REACH_UNREACHABLE)
		return;
	SCOPED(vec_free) vec_u32 ancestors = { 0 };
	find_ancestors(map, node, &ancestors);
	if (are_clear(map, verdicts, subject, &ancestors))
		map_put(&map->cleared, node, 0);
	else
		reach_map_prove(map);
}

void reach_map_free(struct reach_map *map)
{
	reference_graph_close(&map->graph);
	free(map->arrivals);
	vec_free(&map->dead_references);
	map_free(&map->cleared);
	map->arrivals = NULL;
	map->proved = false;
}

enum reach reach_of(const struct reach_map *map, uint32_t subject, uint32_t function,
                    struct verdict verdict)
{
	const struct graph_part *part = &map->graph.parts.items[subject];
	if (!part->readable)
		return REACH_UNKNOWN;
	if (verdict.status == STATUS_RAN)
		return REACH_CALLED;
	uint32_t node = graph_number(&map->graph, NODE_FUNCTION, subject, function);
	const struct arrival *arrival = &map->arrivals[node];
	bool proved = map->proved || map_get(&map->cleared, node) != NONE;
	if (arrival->reach == REACH_UNREACHABLE)
		return verdict.status == STATUS_MAYBE_RAN || !proved ? REACH_UNPROVED
		                                                     : REACH_UNREACHABLE;
	// What leads to shared code may be meant for any of the functions that share it.
	if (arrival->reach <= REACH_POINTER && arrival->from != NONE &&
	    arrival->kind == REFERENCE_CODE_OF &&
	    index_body(part->index, arrival->place)->flags & BODY_FOLDED)
		return REACH_UNKNOWN;
	return arrival->reach;
}
