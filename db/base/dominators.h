// Immediate dominators of a directed graph, by the Semi-NCA algorithm. Nothing recurses, so a
// function of any size is safe.
#pragma once

#include "db/base/vec.h"

struct edge {
	uint32_t from, to;
};

// Keeps its memory from one graph to the next. A zeroed one is empty.
struct graph {
	uint32_t node_count;
	VEC(struct edge) edges;
	vec_u32 dominators; // the answer, for each node; NONE for the root and unreachable nodes
	vec_u32 scratch;
};

void graph_find_dominators(struct graph *graph, uint32_t root);
void graph_free(struct graph *graph);
