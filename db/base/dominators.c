#include "db/base/dominators.h"

// The edges of each node, as linked lists of edge numbers.
struct adjacency {
	uint32_t *first, *next;
};

// `number` is indexed by node. The rest is indexed by, and holds, depth-first numbers.
struct search {
	const struct graph *graph;
	struct adjacency out, in;
	uint32_t *number, *node, *parent, *semi, *label, *ancestor, *stack;
	uint32_t reached;
};

static struct search prepare(struct graph *graph)
{
	size_t nodes = graph->node_count, edges = graph->edges.count;
	VEC_RESERVE(&graph->scratch, 9 * nodes + 2 * edges);
	uint32_t *at = graph->scratch.items;
	struct search search = {
		.graph = graph,
		.out = { at, at + 9 * nodes },
		.in = { at + nodes, at + 9 * nodes + edges },
		.number = at + 2 * nodes,
		.node = at + 3 * nodes,
		.parent = at + 4 * nodes,
		.semi = at + 5 * nodes,
		.label = at + 6 * nodes,
		.ancestor = at + 7 * nodes,
		.stack = at + 8 * nodes,
	};
	memset(at, 0xff, 3 * nodes * sizeof *at);
	for (uint32_t i = 0; i < edges; i++) {
		struct edge edge = graph->edges.items[i];
		search.out.next[i] = search.out.first[edge.from];
		search.out.first[edge.from] = i;
		search.in.next[i] = search.in.first[edge.to];
		search.in.first[edge.to] = i;
	}
	return search;
}

static uint32_t visit(struct search *search, uint32_t node, uint32_t parent)
{
	uint32_t number = search->reached++;
	search->number[node] = search->semi[number] = search->label[number] = number;
	search->node[number] = node;
	search->parent[number] = search->ancestor[number] = parent;
	return number;
}

// Uses up the lists of outgoing edges.
static void number_depth_first(struct search *search, uint32_t root)
{
	for (uint32_t current = visit(search, root, NONE); current != NONE;) {
		uint32_t *edge = &search->out.first[search->node[current]];
		if (*edge == NONE) {
			current = search->parent[current];
			continue;
		}
		uint32_t to = search->graph->edges.items[*edge].to;
		*edge = search->out.next[*edge];
		if (search->number[to] == NONE)
			current = visit(search, to, current);
	}
}

// The least semidominator on the path up from `from`, among the numbers above `current`.
static uint32_t least_semidominator(struct search *search, uint32_t from, uint32_t current)
{
	if (from <= current)
		return from;
	size_t depth = 0;
	for (uint32_t at = from; search->ancestor[at] > current; at = search->ancestor[at])
		search->stack[depth++] = at;
	while (depth--) {
		uint32_t at = search->stack[depth], above = search->ancestor[at];
		search->label[at] = LESSER(search->label[at], search->label[above]);
		search->ancestor[at] = search->ancestor[above];
	}
	return search->label[from];
}

static void find_semidominators(struct search *search)
{
	for (uint32_t current = search->reached - 1; current > 0; current--) {
		uint32_t edge = search->in.first[search->node[current]];
		for (; edge != NONE; edge = search->in.next[edge]) {
			uint32_t from = search->number[search->graph->edges.items[edge].from];
			if (from == NONE)
				continue;
			uint32_t least = least_semidominator(search, from, current);
			search->semi[current] = LESSER(search->semi[current], least);
		}
		search->label[current] = search->semi[current];
	}
}

void graph_find_dominators(struct graph *graph, uint32_t root)
{
	struct search search = prepare(graph);
	number_depth_first(&search, root);
	find_semidominators(&search);
	graph->dominators.count = 0;
	VEC_RESERVE(&graph->dominators, graph->node_count);
	graph->dominators.count = graph->node_count;
	memset(graph->dominators.items, 0xff, graph->node_count * sizeof(uint32_t));
	// Each parent becomes the dominator, in an order that has done its ancestors already.
	for (uint32_t current = 1; current < search.reached; current++) {
		uint32_t *dominator = &search.parent[current];
		while (*dominator > search.semi[current])
			*dominator = search.parent[*dominator];
		graph->dominators.items[search.node[current]] = search.node[*dominator];
	}
}

void graph_free(struct graph *graph)
{
	vec_free(&graph->edges);
	vec_free(&graph->dominators);
	vec_free(&graph->scratch);
}
