#include "indexer/record/plan/sleds.h"

static int compare_sleds(const void *left, const void *right)
{
	const struct probe *one = left, *other = right;
	return one->offset != other->offset ? COMPARE(one->offset, other->offset)
	                                    : COMPARE(other->value, one->value);
}

// An entry sled starts with a jump over itself, which proves that an instruction follows it.
void plan_sleds(const struct index *index, const struct elf_file *file, struct plan *plan)
{
	probe_list *probes = &plan->probes;
	bool x86 = file->header.e_machine == EM_X86_64;
	for (uint32_t row = 0; row < index_sled_count(index); row++) {
		const struct sled *sled = index_sled(index, row);
		uint64_t offset = sled->address - plan->code_base;
		if (!is_entry_sled(sled) || offset >= UINT32_MAX - X86_SLED_SIZE)
			continue;
		if (x86 ? code_starts_with(file, sled->address, "\xeb\x09", 2)
		        : code_starts_with(file, sled->address, "\x08\0\0\x14", 4))
			VEC_PUSH(probes,
			         (struct probe){ (uint32_t)offset + (x86 ? X86_SLED_SIZE : 0),
			                         (uint32_t)offset, sled->xray_id, !x86 });
		else
			plan->lacks_sleds = true;
	}
	// Of two ids for one sled, XRay logs the last.
	VEC_SORT(probes, compare_sleds);
	size_t kept = 0;
	VEC_EACH (probe, probes)
		if (!kept || probes->items[kept - 1].offset != probe->offset)
			probes->items[kept++] = *probe;
	probes->count = kept;
}
