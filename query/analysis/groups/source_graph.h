// The reference graph as the source has it: a call in an inlined copy belongs to the inlined
// function, and not to its host. For the files of this directory only.
//
// Vertex N is row N of the list. The next is OUTSIDE, which stands for every function that stays.
// The rest go when their users go: data objects, and the instances of library templates.
#pragma once

#include "db/base/dominators.h"
#include "query/analysis/groups/groups.h"

// An edge into a row.
struct row_use {
	struct edge edge;
	struct referrer referrer;
	uint32_t offset; // of the instruction whose place is still to be looked up, or NONE
};

struct source_graph {
	const struct function_list *list;
	const struct reference_graph *references;
	uint32_t outside;
	uint32_t *vertices; // for each data object and function, by its number in `references`
	struct graph graph;
	VEC(struct row_use) uses;
};

void source_graph_build(const struct function_list *list, const struct reference_graph *references,
                        bool with_mentions, struct source_graph *source);
void source_graph_free(struct source_graph *source);

// Lets every vertex be reached from `outside`: what nothing refers to gets an edge from there.
void source_graph_adopt_unreferenced(struct source_graph *source);

// Adds the edge of `use`, to the vertex `to`.
void source_graph_add_edge(struct source_graph *source, struct row_use use, uint32_t to);

// Looks up the places of `uses`, sorts them by the row that they lead to, and drops repeats.
void source_graph_settle_uses(struct source_graph *source);

static inline uint32_t function_vertex(const struct source_graph *source, uint32_t subject,
                                       uint32_t function)
{
	(void)index_function(source->references->parts.items[subject].index, function); // checks it
	return source->vertices[graph_number(source->references, NODE_FUNCTION, subject, function)];
}
