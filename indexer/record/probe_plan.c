#include "indexer/record/probe_plan.h"

#include "indexer/binary/decode/decoder.h"

enum { X86_SLED_SIZE = 11 };

struct sled_site {
	uint32_t offset;
	bool is_passed; // execution goes on behind it, as it does not behind an exit sled
};

struct planner {
	const struct index *index;
	const struct elf_file *file;
	uint64_t code_base;
	probe_list *probes;
	struct decoder decoder;
	VEC(struct sled_site) sleds; // ascending
	size_t next_sled;
};

static void planner_free(struct planner *planner)
{
	decoder_free(&planner->decoder);
	vec_free(&planner->sleds);
}

static bool is_entry_sled(const struct sled *sled)
{
	return sled->kind == SLED_ENTRY || sled->kind == SLED_ENTRY_ARGUMENT;
}

static void list_sleds(struct planner *planner)
{
	for (uint32_t row = 0; row < index_sled_count(planner->index); row++) {
		const struct sled *sled = index_sled(planner->index, row);
		bool is_passed = is_entry_sled(sled) || sled->kind == SLED_TAIL;
		uint32_t offset = (uint32_t)(sled->address - planner->code_base);
		if (is_passed || sled->kind == SLED_EXIT)
			VEC_PUSH(&planner->sleds, (struct sled_site){ offset, is_passed });
	}
	VEC_SORT(&planner->sleds, compare_u32); // by its first field
}

// The sled whose probe would serve `offset`, or a later one; or NULL. Offsets come in ascending
// order.
static const struct sled_site *sled_reaching(struct planner *planner, uint32_t offset)
{
	for (; planner->next_sled < planner->sleds.count; planner->next_sled++) {
		const struct sled_site *sled = &planner->sleds.items[planner->next_sled];
		if (offset < sled->offset + X86_SLED_SIZE + sled->is_passed)
			return sled;
	}
	return NULL;
}

// Adds [start, end) to the last stretch, if it follows that.
static bool extend_last(probe_list *probes, uint32_t start, uint32_t end)
{
	if (!probes->count || VEC_LAST(probes).start + VEC_LAST(probes).value != start)
		return false;
	VEC_LAST(probes).value += end - start;
	return true;
}

// XRay overwrites a sled when the program turns it on, so a breakpoint goes behind one if it can.
static void add_stretch(struct planner *planner, uint32_t start, uint32_t end)
{
	probe_list *probes = planner->probes;
	const struct sled_site *sled = sled_reaching(planner, start);
	if (start >= end || (sled && sled->offset < start && extend_last(probes, start, end)))
		return;
	bool behind = sled && sled->offset == start && sled->is_passed;
	uint32_t offset = behind ? start + X86_SLED_SIZE : start;
	if (!probes->count || VEC_LAST(probes).offset < offset)
		VEC_PUSH(probes, (struct probe){ offset, start, end - start });
}

// A call may never come back, so what follows it needs a probe of its own.
static void plan_by_calls(struct planner *planner, const struct block *block, struct span *calls)
{
	uint32_t start = block->offset, end = start + block->size;
	for (; calls->count; calls->first++, calls->count--) {
		const struct call *call = index_call(planner->index, calls->first);
		uint32_t after = call->offset + call->length;
		if (after >= end)
			break;
		if (start < after) {
			add_stretch(planner, start, after);
			start = after;
		}
	}
	add_stretch(planner, start, end);
}

// For a block that a jump which was not understood might enter anywhere.
static void plan_by_instructions(struct planner *planner, const struct block *block)
{
	uint64_t address = planner->code_base + block->offset;
	struct cursor code = elf_file_at(planner->file, address);
	struct instruction instruction;
	for (uint32_t at = 0; at < block->size && block->size <= code.size;
	     at += instruction.length) {
		if (!decoder_read(&planner->decoder, code.data + at, block->size - at, address + at,
		                  &instruction))
			return;
		add_stretch(planner, block->offset + at, block->offset + at + instruction.length);
	}
}

static void plan_body(struct planner *planner, uint32_t row)
{
	const struct index *index = planner->index;
	const struct body *body = index_body(index, row);
	uint32_t start = (uint32_t)(body->address - planner->code_base);
	struct body_code code = { 0 };
	// Without debug info no inlined copy is known, and the code may be assembly that holds
	// data.
	if (row < index_body_code_count(index) && !(body->flags & BODY_NO_DEBUG_INFO))
		code = *index_body_code(index, row);
	const struct block *blocks = index_block_span(index, code.blocks);
	if (!code.blocks.count || (blocks[0].offset != start && body->owner == row))
		add_stretch(planner, start, start + 1);
	for (uint32_t i = 0; i < code.blocks.count; i++) {
		if (code.flags & CODE_FLOW_KNOWN)
			plan_by_calls(planner, &blocks[i], &code.calls);
		else
			plan_by_instructions(planner, &blocks[i]);
		// Between the blocks of decoded code is only padding. Copies' ranges take that in,
		// so it must be watched, and must not count as run with its neighbour.
		if (code.flags & CODE_DECODED)
			add_stretch(planner, blocks[i].offset + blocks[i].size,
			            i + 1 < code.blocks.count ? blocks[i + 1].offset
			                                      : start + body->size);
	}
}

void plan_breakpoints(const struct index *index, const struct elf_file *file, probe_list *probes)
{
	SCOPED(planner_free)
	struct planner planner = { index, file, index_facts(index)->code_base, probes,
		                   decoder_for(file) };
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
