#include "query/analysis/inference/logged_edges.h"

#include "query/analysis/code/call_sites.h"

enum callers { CALLERS_UNEXAMINED, CALLERS_UNLOGGED, CALLERS_CALL, CALLERS_CALL_OR_JUMP };

// One run's call tree.
struct tree {
	const struct index *index;
	const struct node *nodes;
	uint32_t count;
	const uint32_t *hosts;                // for each site
	uint32_t *first_child, *next_sibling; // for each node, once needed
};

bool run_keeps_every_frame(const struct run_entry *entry)
{
	VEC_EACH (caveat, &entry->caveats)
		// A limit on depth drops a call with all that it calls, so the edges that are left
		// are true.
		if (caveat->hides_calls && !caveat_is(caveat, CAVEAT_DEPTH_UNKNOWN))
			return false;
	return entry->kind == RUN_BASIC;
}

static enum callers examine_callers(const struct index *index, uint32_t callee)
{
	if (!host_callers_known(index, callee))
		return CALLERS_UNLOGGED;
	struct span span = index_body_code(index, callee)->callers;
	const uint32_t *callers = index_caller_span(index, span);
	bool jumps = false;
	for (uint32_t i = 0; i < span.count; i++) {
		if (!(index_body(index, call_host(index, callers[i]))->flags & BODY_ENTRY_SLED))
			return CALLERS_UNLOGGED;
		jumps |= index_call(index, callers[i])->flags & CALL_TAIL;
	}
	return jumps ? CALLERS_CALL_OR_JUMP : CALLERS_CALL;
}

static uint32_t host_of(const struct tree *tree, uint32_t node)
{
	return tree->hosts[tree->nodes[node].site];
}

static void link_siblings(struct tree *tree)
{
	tree->first_child = memset(xmalloc_array(tree->count, sizeof(uint32_t)), 0xff,
	                           tree->count * sizeof(uint32_t));
	tree->next_sibling = xmalloc_array(tree->count, sizeof(uint32_t));
	for (uint32_t row = 0; row < tree->count; row++) {
		uint32_t parent = tree->nodes[row].parent;
		if (parent < row) {
			tree->next_sibling[row] = tree->first_child[parent];
			tree->first_child[parent] = row;
		}
	}
}

// A tail caller has left when its callee is entered, so the two are siblings.
static void add_jumps_of_siblings(struct tree *tree, uint32_t row, vec_u32 *sites)
{
	if (!tree->first_child)
		link_siblings(tree);
	size_t kept = sites->count;
	for (uint32_t sibling = tree->first_child[tree->nodes[row].parent]; sibling != NONE;
	     sibling = tree->next_sibling[sibling])
		if (host_of(tree, sibling) != NONE)
			host_calls_to(tree->index, host_of(tree, sibling), host_of(tree, row),
			              sites);
	for (size_t i = kept; i < sites->count; i++)
		if (index_call(tree->index, sites->items[i])->flags & CALL_TAIL)
			sites->items[kept++] = sites->items[i];
	sites->count = kept;
}

// Unwinding logs no exits, so any frame further out may be the one that is really running.
static void add_calls_of_ancestors(const struct tree *tree, uint32_t row, vec_u32 *sites)
{
	uint32_t callee = host_of(tree, row);
	for (row = tree->nodes[row].parent; tree->nodes[row].parent < row;) {
		row = tree->nodes[row].parent;
		if (host_of(tree, row) != NONE)
			host_calls_to(tree->index, host_of(tree, row), callee, sites);
	}
}

static bool have_one_host(const struct index *index, const vec_u32 *sites)
{
	VEC_EACH (site, sites)
		if (call_host(index, *site) != call_host(index, sites->items[0]))
			return false;
	return sites->count;
}

// Returns whether the node's pair has nothing more to give.
static bool add_edge(struct logged_edges *edges, struct proved_code *code, struct tree *tree,
                     uint32_t row)
{
	uint32_t callee = host_of(tree, row), parent = host_of(tree, tree->nodes[row].parent);
	uint8_t *callers = &edges->callees.items[callee];
	vec_u32 *sites = &edges->sites;
	sites->count = 0;
	if (parent != NONE)
		host_calls_to(tree->index, parent, callee, sites);
	if (proved_code_has_any(code, sites))
		return true;
	if (*callers == CALLERS_UNEXAMINED)
		*callers = (uint8_t)examine_callers(tree->index, callee);
	if (*callers == CALLERS_UNLOGGED)
		return true;
	if (*callers == CALLERS_CALL_OR_JUMP)
		add_jumps_of_siblings(tree, row, sites);
	if (!have_one_host(tree->index, sites))
		return false;
	add_calls_of_ancestors(tree, row, sites);
	vec_u32_sort_unique(sites);
	if (!have_one_host(tree->index, sites))
		return false;
	proved_code_add_sites(code, sites, (struct premise){ PROOF_CALL_EDGE, callee });
	return true;
}

void logged_edges_add(struct logged_edges *edges, struct proved_code *code, const struct run *run,
                      const uint32_t *hosts)
{
	while (edges->callees.count < index_body_count(code->index))
		VEC_PUSH(&edges->callees, CALLERS_UNEXAMINED);
	uint32_t count = run_node_count(run);
	struct tree tree = { code->index, run_node_span(run, (struct span){ 0, count }), count,
		             hosts };
	for (uint32_t row = 0; row < count; row++)
		(void)run_site(run, tree.nodes[row].site); // reports damage
	for (uint32_t row = 0; row < count; row++) {
		const struct node *node = &tree.nodes[row];
		uint32_t callee = host_of(&tree, row);
		// A root's caller may have been entered before the log began.
		if (node->parent >= row || callee == NONE ||
		    edges->callees.items[callee] == CALLERS_UNLOGGED)
			continue;
		uint32_t jumper =
		        node->tail_caller < row ? host_of(&tree, node->tail_caller) : NONE;
		uint64_t key = hash_combine(hash_u64(map_key(callee, host_of(&tree, node->parent))),
		                            jumper);
		if (map_get(&edges->settled, key) == NONE && add_edge(edges, code, &tree, row))
			map_put(&edges->settled, key, 0);
	}
	free(tree.first_child);
	free(tree.next_sibling);
}

void logged_edges_free(struct logged_edges *edges)
{
	map_free(&edges->settled);
	vec_free(&edges->callees);
	vec_free(&edges->sites);
}
