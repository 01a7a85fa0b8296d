#include "query/analysis/groups/referrers.h"

#include "query/analysis/groups/source_graph.h"

void row_referrers_find(const struct function_list *list, struct row_referrers *referrers)
{
	SCOPED(source_graph_free) struct source_graph source = { 0 };
	source_graph_build(list, &function_list_find_reach(list)->graph, false, &source);
	source_graph_settle_uses(&source);
	VEC_EACH (use, &source.uses) {
		while (referrers->first.count <= use->edge.to)
			VEC_PUSH(&referrers->first, (uint32_t)referrers->all.count);
		VEC_PUSH(&referrers->all, use->referrer);
	}
	while (referrers->first.count <= list->functions.count)
		VEC_PUSH(&referrers->first, (uint32_t)referrers->all.count);
}

void row_referrers_free(struct row_referrers *referrers)
{
	vec_free(&referrers->all);
	vec_free(&referrers->first);
}
