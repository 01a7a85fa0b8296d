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

static bool share_file(const struct index *index, uint32_t one, uint32_t other)
{
	uint32_t file = index_function(index, index_body(index, one)->function)->file;
	return file && other < index_body_count(index) &&
	       file == index_function(index, index_body(index, other)->function)->file;
}

uint32_t pointer_guess(struct pointer_guesses *guesses, uint32_t call, uint32_t host,
                       uint32_t target)
{
	const struct index *index = guesses->index;
	if (!guesses->near.count)
		pointer_targets_all(index, &guesses->all);
	uint32_t row = map_intern(&guesses->near_rows, host, (uint32_t)guesses->near.count);
	if (row == guesses->near.count) {
		VEC_PUSH(&guesses->near, (struct map){ 0 });
		pointer_targets_near(index, host, &VEC_LAST(&guesses->near));
	}
	uint32_t xref = map_get(&guesses->near.items[row], target);
	if (xref != NONE)
		return xref;
	xref = map_get(&guesses->all, target);
	uint32_t caller = call_host(index, call);
	return xref != NONE && (share_file(index, caller, target) ||
	                        share_file(index, caller, index_xref(index, xref)->holder))
	               ? xref
	               : NONE;
}

void pointer_guesses_free(struct pointer_guesses *guesses)
{
	map_free(&guesses->all);
	map_free(&guesses->near_rows);
	VEC_EACH (targets, &guesses->near)
		map_free(targets);
	vec_free(&guesses->near);
}
