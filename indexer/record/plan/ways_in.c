#include "indexer/record/plan/ways_in.h"

#include "indexer/record/plan/fitness.h"

struct search {
	const struct index *index;
	const struct elf_file *file;
	struct plan *plan;
	struct decoder *decoder;
};

static bool decode_last(const struct search *search, const struct block *block,
                        struct instruction *last)
{
	uint64_t address = search->plan->code_base + block->offset, end = address + block->size;
	do {
		struct cursor code = elf_file_at(search->file, address);
		if (!decoder_read(search->decoder, code.data, code.size, address, last))
			return false;
		address += last->length;
	} while (address < end);
	return true;
}

// Adds the ways from one block to another. False if there is one that is no jump.
static bool add_ways(const struct search *search, uint32_t from, uint32_t to, uint32_t probe)
{
	struct plan *plan = search->plan;
	const struct block *source = index_block(search->index, from);
	bool falls = source->flags & BLOCK_FALLS && from + 1 == to;
	struct instruction last;
	if (!decode_last(search, source, &last) || (falls && last.operation != OP_BRANCH))
		return false;
	uint32_t branch = (uint32_t)(last.address - plan->code_base);
	if (falls)
		VEC_PUSH(&plan->ways_in, (struct way_in){ probe, branch, false });
	if (instruction_jumps_directly(&last) &&
	    last.reference == plan->code_base + index_block(search->index, to)->offset)
		VEC_PUSH(&plan->ways_in, (struct way_in){ probe, branch, true });
	return true;
}

static bool add_all_ways(const struct search *search, uint32_t body, uint32_t to, uint32_t probe)
{
	const struct index *index = search->index;
	const struct body_code *code = index_body_code(index, body);
	const struct block *target = index_block(index, to);
	if (target->dominator == NONE || target->flags & BLOCK_CASE)
		return false;
	if (!(target->flags & BLOCK_JOINS))
		return add_ways(search, target->dominator, to, probe);
	if (index_body(index, body)->flags & BODY_COLD || code->flags & CODE_HAS_COLD_PARTS)
		return false;
	for (uint32_t i = 0; i < code->blocks.count; i++)
		if (!add_ways(search, code->blocks.first + i, to, probe))
			return false;
	return true;
}

// `*probe` is the first that has not been looked at. The flow is not known in a function that
// another jumps into.
static void search_body(const struct search *search, uint32_t body, uint32_t *probe)
{
	struct plan *plan = search->plan;
	const struct body_code *code = index_body_code(search->index, body);
	for (uint32_t i = 0; code->flags & CODE_FLOW_KNOWN && i < code->blocks.count; i++) {
		uint32_t offset = index_block(search->index, code->blocks.first + i)->offset;
		while (*probe < plan->probes.count && plan->probes.items[*probe].start < offset)
			++*probe;
		if (*probe == plan->probes.count || plan->probes.items[*probe].start != offset)
			continue;
		const struct probe *stretch = &plan->probes.items[*probe];
		size_t known = plan->ways_in.count;
		if (!site_is_placed(first_fit(search->decoder, search->file,
		                              plan->code_base + stretch->offset,
		                              plan->code_base + offset + stretch->value)) &&
		    !add_all_ways(search, body, code->blocks.first + i, *probe))
			plan->ways_in.count = known;
		++*probe;
	}
}

void ways_in_find(const struct index *index, const struct elf_file *file, struct plan *plan)
{
	if (file->header.e_machine != EM_X86_64)
		return;
	SCOPED(decoder_free) struct decoder decoder = decoder_for(file);
	const struct search search = { index, file, plan, &decoder };
	for (uint32_t body = 0, probe = 0; body < index_body_code_count(index); body++)
		search_body(&search, body, &probe);
}
