#include "query/analysis/frames/pointer_targets.h"

#include "db/tables/index_search.h"
#include "query/analysis/code/call_sites.h"

void pointer_targets_near(const struct index *index, uint32_t host, struct map *targets)
{
	SCOPED(vec_free) vec_u32 holders = { 0 };
	SCOPED(map_free) struct map met = { 0 };
	host_parts(index, host, &holders);
	for (size_t i = 0; i < holders.count; i++) {
		struct span span = index_xrefs_of(index, holders.items[i]);
		for (uint32_t row = span.first; row < span.first + span.count; row++) {
			const struct xref *xref = index_xref(index, row);
			if (xref->doubt || xref->target == NONE)
				continue;
			if (xref->target < index_body_count(index))
				map_intern(targets, xref->target, row);
			else if (map_intern(&met, xref->target, row) == row)
				VEC_PUSH(&holders, xref->target);
		}
	}
}

void pointer_targets_all(const struct index *index, struct map *targets)
{
	item_preload(&index->item, INDEX_XREFS);
	for (uint32_t row = 0; row < index_xref_count(index); row++) {
		const struct xref *xref = index_xref(index, row);
		if (!xref->doubt && xref->holder != NONE && xref->target < index_body_count(index))
			map_intern(targets, xref->target, row);
	}
}
