#include "query/analysis/logged_edges.h"

#include "query/analysis/call_sites.h"

enum callers { CALLERS_UNEXAMINED, CALLERS_ALL_LOGGED, CALLERS_SOME_HIDDEN };

// The log's word on who called `callee`; either of the others may be NONE.
struct pair {
	uint32_t callee, parent, tail_caller;
};

bool run_keeps_every_frame(const struct run_entry *entry)
{
	VEC_EACH (caveat, &entry->caveats)
		if (caveat->hides_calls)
			return false;
	return entry->kind == RUN_BASIC;
}

static bool logs_tail_exits(const struct index *index, const struct body *body)
{
	return body->xray_id &&
	       index_xray_function(index, body->xray_id - 1)->kinds >> SLED_TAIL & 1;
}

static bool callers_are_logged(const struct index *index, uint32_t callee)
{
	if (!host_callers_known(index, callee))
		return false;
	struct span span = index_body_code(index, callee)->callers;
	const uint32_t *callers = index_caller_span(index, span);
	for (uint32_t i = 0; i < span.count; i++) {
		const struct body *caller = index_body(index, call_host(index, callers[i]));
		if (!(caller->flags & BODY_ENTRY_SLED) ||
		    (index_call(index, callers[i])->flags & CALL_TAIL &&
		     !logs_tail_exits(index, caller)))
			return false;
	}
	return true;
}

// Replaces `sites` with those that fit the pair. False if there are none, or they have two hosts.
static bool find_sites(struct logged_edges *edges, const struct index *index, struct pair pair,
                       vec_u32 *sites)
{
	uint8_t *callers = &edges->callees.items[pair.callee];
	if (*callers == CALLERS_UNEXAMINED)
		*callers = callers_are_logged(index, pair.callee) ? CALLERS_ALL_LOGGED
		                                                  : CALLERS_SOME_HIDDEN;
	sites->count = 0;
	if (*callers != CALLERS_ALL_LOGGED)
		return false;
	if (pair.parent != NONE)
		host_calls_to(index, pair.parent, pair.callee, sites);
	if (pair.tail_caller != NONE && pair.tail_caller != pair.parent)
		host_calls_to(index, pair.tail_caller, pair.callee, sites);
	return sites->count &&
	       call_host(index, sites->items[0]) == call_host(index, VEC_LAST(sites));
}

// Unwinding logs no exits, so any frame further out may be the one that is really running.
static bool ancestor_could_call(const struct index *index, const struct node *nodes,
                                const uint32_t *hosts, uint32_t row, vec_u32 *sites)
{
	uint32_t callee = hosts[nodes[row].site], host = call_host(index, sites->items[0]);
	size_t before = sites->count;
	while (nodes[row].parent < row && sites->count == before) {
		row = nodes[row].parent;
		uint32_t ancestor = hosts[nodes[row].site];
		if (ancestor != NONE && ancestor != host)
			host_calls_to(index, ancestor, callee, sites);
	}
	return sites->count != before;
}

void logged_edges_add(struct logged_edges *edges, struct proved_code *code, const struct run *run,
                      const uint32_t *hosts)
{
	const struct index *index = code->index;
	while (edges->callees.count < index_body_count(index))
		VEC_PUSH(&edges->callees, CALLERS_UNEXAMINED);
	uint32_t count = run_node_count(run);
	const struct node *nodes = run_node_span(run, (struct span){ 0, count });
	SCOPED(vec_free) vec_u32 sites = { 0 };
	for (uint32_t row = 0; row < count; row++) {
		const struct node *node = &nodes[row];
		if (node->site >= run_site_count(run))
			(void)run_site(run, node->site); // reports the damage
		// A root's caller may have been entered before the log began.
		if (node->parent >= row || hosts[node->site] == NONE)
			continue;
		struct pair pair = { hosts[node->site], hosts[nodes[node->parent].site],
			             node->tail_caller < row ? hosts[nodes[node->tail_caller].site]
			                                     : NONE };
		uint64_t key =
		        hash_combine(hash_u64(map_key(pair.callee, pair.parent)), pair.tail_caller);
		if (edges->callees.items[pair.callee] == CALLERS_SOME_HIDDEN ||
		    map_get(&edges->settled, key) != NONE)
			continue;
		if (find_sites(edges, index, pair, &sites) && !proved_code_has_any(code, &sites)) {
			if (ancestor_could_call(index, nodes, hosts, row, &sites))
				continue;
			proved_code_add_sites(code, &sites,
			                      (struct premise){ PROOF_CALL_EDGE, pair.callee });
		}
		map_put(&edges->settled, key, 0);
	}
}

void logged_edges_free(struct logged_edges *edges)
{
	map_free(&edges->settled);
	vec_free(&edges->callees);
}
