#include "indexer/record/probe_plan.h"

enum { X86_SLED_SIZE = 11 };

struct planner {
	const struct index *index;
	uint64_t code_base;
	probe_list *probes;
	vec_u64 sleds; // offset << 1, and 1 if execution goes on behind it; ascending
	size_t next_sled;
	vec_u32 cuts;
};

static void planner_free(struct planner *planner)
{
	vec_free(&planner->sleds);
	vec_free(&planner->cuts);
}

static bool is_entry_sled(const struct sled *sled)
{
	return sled->kind == SLED_ENTRY || sled->kind == SLED_ENTRY_ARGUMENT;
}

static void list_sleds(struct planner *planner)
{
	for (uint32_t row = 0; row < index_sled_count(planner->index); row++) {
		const struct sled *sled = index_sled(planner->index, row);
		bool passes = is_entry_sled(sled) || sled->kind == SLED_TAIL;
		if (passes || sled->kind == SLED_EXIT)
			VEC_PUSH(&planner->sleds,
			         (sled->address - planner->code_base) << 1 | passes);
	}
	vec_u64_sort_unique(&planner->sleds);
}

// The first sled that ends at or after `offset`, or NULL. Offsets must come in ascending order.
static const uint64_t *sled_reaching(struct planner *planner, uint64_t offset)
{
	const vec_u64 *sleds = &planner->sleds;
	while (planner->next_sled < sleds->count &&
	       (sleds->items[planner->next_sled] >> 1) + X86_SLED_SIZE <
	               offset + !(sleds->items[planner->next_sled] & 1))
		planner->next_sled++;
	return planner->next_sled < sleds->count ? &sleds->items[planner->next_sled] : NULL;
}

// XRay overwrites a sled when the program turns it on, so a breakpoint goes behind one where it
// can. `joins` allows the stretch to become part of the one before.
static void add_stretch(struct planner *planner, uint32_t start, uint32_t end, bool joins)
{
	const uint64_t *sled = sled_reaching(planner, start);
	uint64_t sled_start = sled ? *sled >> 1 : UINT64_MAX;
	if (sled_start < start && joins) {
		struct probe *last = &VEC_LAST(planner->probes);
		last->value = end - last->start;
		return;
	}
	uint32_t offset = sled_start == start && (*sled & 1) ? start + X86_SLED_SIZE : start;
	if (!planner->probes->count || VEC_LAST(planner->probes).offset < offset)
		VEC_PUSH(planner->probes, (struct probe){ offset, start, end - start });
}

// A call may never come back, so what follows it needs a probe of its own.
static void plan_blocks(struct planner *planner, const struct body_code *code, uint32_t body_start,
                        uint32_t body_end)
{
	const struct block *blocks = index_block_span(planner->index, code->blocks);
	const struct call *calls = index_call_span(planner->index, code->calls);
	uint32_t next_call = 0, start = body_start;
	for (uint32_t i = 0; i < code->blocks.count; i++) {
		// Padding between blocks goes with the one before it.
		uint32_t end = i + 1 < code->blocks.count ? blocks[i + 1].offset : body_end;
		for (; next_call < code->calls.count && calls[next_call].offset < end;
		     next_call++) {
			uint32_t after = calls[next_call].offset + calls[next_call].length;
			if (after >= blocks[i].offset + blocks[i].size)
				continue;
			add_stretch(planner, start, after, start != body_start);
			start = after;
		}
		add_stretch(planner, start, end, start != body_start);
		start = end;
	}
}

static void plan_body(struct planner *planner, uint32_t row)
{
	const struct body *body = index_body(planner->index, row);
	uint32_t start = (uint32_t)(body->address - planner->code_base);
	const struct body_code *code = row < index_body_code_count(planner->index)
	                                       ? index_body_code(planner->index, row)
	                                       : NULL;
	// Code that no compiler describes may hold data, which only looks like instructions.
	bool described = !(body->flags & BODY_NO_DEBUG_INFO);
	if (described && code && code->blocks.count && (code->flags & CODE_FLOW_KNOWN))
		plan_blocks(planner, code, start, start + body->size);
	else
		add_stretch(planner, start, start + 1, false);
}

void plan_breakpoints(const struct index *index, probe_list *probes)
{
	SCOPED(planner_free)
	struct planner planner = { index, index_facts(index)->code_base, probes };
	item_preload(&index->item, INDEX_BLOCKS);
	item_preload(&index->item, INDEX_CALLS);
	list_sleds(&planner);
	for (uint32_t row = 0; row < index_body_count(index); row++) {
		const struct body *body = index_body(index, row);
		if (body->size && (!row || index_body(index, row - 1)->address != body->address))
			plan_body(&planner, row);
	}
}

static int compare_sleds(const void *left, const void *right)
{
	const struct probe *one = left, *other = right;
	return one->offset != other->offset ? COMPARE(one->offset, other->offset)
	                                    : COMPARE(other->value, one->value);
}

void plan_sleds(const struct index *index, probe_list *probes)
{
	for (uint32_t row = 0; row < index_sled_count(index); row++) {
		const struct sled *sled = index_sled(index, row);
		uint64_t offset = sled->address - index_facts(index)->code_base;
		if (is_entry_sled(sled) && offset < UINT32_MAX)
			VEC_PUSH(probes, (struct probe){ (uint32_t)offset, (uint32_t)offset,
			                                 sled->xray_id });
	}
	// Of two ids for one sled, XRay logs the last.
	VEC_SORT(probes, compare_sleds);
	size_t kept = 0;
	VEC_EACH (probe, probes)
		if (!kept || probes->items[kept - 1].offset != probe->offset)
			probes->items[kept++] = *probe;
	probes->count = kept;
}
