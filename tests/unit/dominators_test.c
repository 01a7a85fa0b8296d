// Dominators against their definition: without a node's dominator, the root cannot reach it.
#include "db/base/dominators.h"
#include "db/base/hash.h"

#include <setjmp.h>

#include <cmocka.h>

enum { MOST_NODES = 24 };

// A bit for each node that node 0 reaches without passing `removed`.
static uint32_t reach_without(const struct graph *graph, uint32_t removed)
{
	uint32_t reached = removed != 0;
	for (uint32_t round = 0; round < graph->node_count; round++)
		VEC_EACH (edge, &graph->edges)
			if (reached >> edge->from & 1 && edge->to != removed)
				reached |= 1U << edge->to;
	return reached;
}

static void check(const struct graph *graph)
{
	uint32_t reachable = reach_without(graph, NONE);
	for (uint32_t removed = 0; removed < graph->node_count; removed++) {
		uint32_t dominated = 0;
		for (uint32_t node = 0; node < graph->node_count; node++)
			for (uint32_t at = node; at != NONE; at = graph->dominators.items[at])
				dominated |= (uint32_t)(at == removed) << node;
		assert_int_equal(dominated & (reachable | ~(1U << removed)),
		                 reachable & ~reach_without(graph, removed));
	}
}

static void match_the_definition_on_random_graphs(void **state)
{
	(void)state;
	SCOPED(graph_free) struct graph graph = { 0 };
	uint64_t seed = 0;
	for (unsigned round = 0; round < 3000; round++) {
		uint32_t nodes = graph.node_count = 1 + round % MOST_NODES;
		graph.edges.count = 0;
		for (uint64_t left = hash_u64(++seed) % (3ULL * nodes); left; left--) {
			uint64_t ends = hash_u64(++seed);
			VEC_PUSH(&graph.edges, (struct edge){ (uint32_t)ends % nodes,
			                                      (uint32_t)(ends >> 32) % nodes });
		}
		graph_find_dominators(&graph, 0);
		check(&graph);
	}
}

static void survive_a_chain_of_a_million_blocks(void **state)
{
	(void)state;
	enum { LAST = 1000000 };
	SCOPED(graph_free) struct graph graph = { .node_count = LAST + 1 };
	for (uint32_t node = 0; node < LAST; node++) {
		VEC_PUSH(&graph.edges, (struct edge){ node, LAST });
		VEC_PUSH(&graph.edges, (struct edge){ node, node + 1 });
	}
	graph_find_dominators(&graph, 0);
	assert_int_equal(graph.dominators.items[LAST], 0);
	assert_int_equal(graph.dominators.items[LAST - 1], LAST - 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(match_the_definition_on_random_graphs),
		cmocka_unit_test(survive_a_chain_of_a_million_blocks),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
