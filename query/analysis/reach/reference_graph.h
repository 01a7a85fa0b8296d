// What refers to what, across the selected binaries. The nodes are their bodies, data objects and
// functions, and the symbols by which one binary binds to another. Threads may share it.
#pragma once

#include "query/analysis/selection/selection.h"

enum node_kind { NODE_BODY, NODE_DATA, NODE_FUNCTION, NODE_SYMBOL };

// What a node's number stands for.
struct graph_node {
	enum node_kind kind;
	uint32_t subject; // NONE for a symbol
	uint32_t row;     // in `bodies`, `data_objects` or `functions`
};

enum reference_kind {
	REFERENCE_CALL,    // a direct call or a tail jump
	REFERENCE_ADDRESS, // code or data holds the address
	REFERENCE_CODE_OF, // from a body to its function
	REFERENCE_INLINES, // from a body to a function that is inlined in it
	REFERENCE_BINDS,   // to a definition that the dynamic linker may choose
	// From a function to its body. The source of a function that is in use must compile, even
	// if only its inlined copies are reached.
	REFERENCE_NEEDS,
};

struct reference {
	uint32_t to;
	// Of a call or an address: as in struct xref. Of REFERENCE_INLINES: the copy.
	uint32_t place;
	uint8_t kind;  // enum reference_kind
	uint8_t doubt; // enum xref_doubt
};

typedef VEC(struct reference) reference_list;

struct graph_part {
	const struct index *index;
	bool readable; // its index has cross-references. If not, its nodes refer to nothing.
	uint32_t first_node[NODE_SYMBOL];
	uint32_t *first_xref; // for each body and data object, and one more
};

struct reference_graph {
	VEC(struct graph_part) parts; // for each subject
	uint32_t first_symbol, node_count;

	// With one binary these are empty.
	struct map symbols;    // by the hash of their name, counted from `first_symbol`
	vec_u64 definitions;   // map_key(symbol node, node), sorted
	struct map overridden; // the symbol node of a library's export that another binary has too
};

void reference_graph_open(const struct selection *selection, struct reference_graph *graph);
void reference_graph_close(struct reference_graph *graph);

struct graph_node graph_node(const struct reference_graph *graph, uint32_t node);

static inline uint32_t graph_number(const struct reference_graph *graph, enum node_kind kind,
                                    uint32_t subject, uint32_t row)
{
	return graph->parts.items[subject].first_node[kind] + row;
}

// Replaces `references` with those of a node. A host has those of its cold parts and folded bodies.
void graph_references(const struct reference_graph *graph, uint32_t number,
                      reference_list *references);

enum root_kind {
	ROOT_ENTRY,    // `main`, the entry point, or what the loader calls
	ROOT_EXPORT,   // in the dynamic symbol table
	ROOT_DOUBTFUL, // something that cannot be named may refer to it
};

struct root {
	uint32_t node;
	uint8_t kind;  // enum root_kind
	uint8_t doubt; // enum xref_doubt
};

typedef VEC(struct root) root_list;

// Appends the nodes that can be reached from outside the graph.
void graph_roots(const struct reference_graph *graph, root_list *roots);

// Appends a data object's readable name, or its address if it has none.
void data_object_add_name(const struct index *index, uint32_t object, struct text *out);

// The same, and then "[slot 3]" for the pointer at `offset`. Slots are words, counted from 0.
void data_object_add_slot(const struct index *index, uint32_t object, uint32_t offset,
                          struct text *out);
