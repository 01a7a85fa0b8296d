#include "indexer/record/kernel/sites.h"

#include "indexer/binary/elf/layout.h"
#include "indexer/binary/elf/sled_map.h"
#include "indexer/record/kernel/bpf.h"

// The ranges are of file offsets.
static void forbid(const struct elf_file *file, uint64_t address, uint64_t size,
                   address_range_list *forbidden)
{
	struct cursor code = elf_file_at(file, address);
	uint64_t offset = code.size ? (uint64_t)(code.data - file->bytes) : 0;
	VEC_PUSH(forbidden, (struct address_range){ offset, offset + LESSER(size, code.size) });
}

// The kernel aborts a restartable sequence by its addresses, so none of it may run in a copy.
static void forbid_restartable(const struct elf_file *file, address_range_list *forbidden)
{
	enum { START = 1, LENGTH = 2, WORDS = 4 }; // of struct rseq_cs
	const struct elf_section *section = elf_file_section(file, "__rseq_cs");
	SCOPED(vec_free) vec_u64 words = { 0 };
	if (section)
		layout_read_pointers(file, section->header.sh_addr, section->header.sh_size,
		                     &words);
	for (size_t at = 0; at + WORDS <= words.count; at += WORDS)
		forbid(file, words.items[at + START], words.items[at + LENGTH], forbidden);
}

// Taking a probe out restores the first byte from the file, also where XRay has patched the sled
// meanwhile. Only for an exit sled of x86 is that byte a whole instruction, the return.
static void forbid_sleds(const struct elf_file *file, address_range_list *forbidden)
{
	SCOPED(index_tables_free) struct index_tables tables = { 0 };
	SCOPED(vec_free) vec_u64 functions = { 0 };
	error_free(sled_map_read(file, &tables, &functions)); // it was indexed, so it is sound
	VEC_EACH (sled, &tables.sleds)
		if (sled->kind != SLED_EXIT || file->header.e_machine != EM_X86_64)
			forbid(file, sled->address, 1, forbidden);
}

// The flags with which an x86 jump is taken. False for one that tests something else.
static bool conditions_of_jump(struct cursor code, uint32_t *conditions)
{
	uint8_t opcode = cursor_u8(&code);
	if (opcode == 0x0f)
		opcode = cursor_u8(&code) ^ 0xf0; // as its short form
	*conditions = opcode == 0xe9 || opcode == 0xeb ? UINT32_MAX : 0;
	for (unsigned flags = 0; (opcode & 0xf0) == 0x70 && flags < 32; flags++) {
		bool carry = flags & FLAG_CARRY, zero = flags & FLAG_ZERO, sign = flags & FLAG_SIGN;
		bool overflow = flags & FLAG_OVERFLOW, less = sign != overflow;
		bool tests[] = { overflow,      carry,       zero,
			         carry || zero, sign,        flags & FLAG_PARITY,
			         less,          less || zero };
		if (tests[opcode >> 1 & 7] != (opcode & 1))
			*conditions |= 1U << flags;
	}
	return *conditions != 0;
}

// Guards on only some of the ways in would make a stretch look silent.
static void add_guards(const struct plan *plan, const struct elf_file *file,
                       const address_range_list *forbidden, struct sites *sites)
{
	if (!plan->ways_in.count)
		return;
	const struct way_in *way = plan->ways_in.items, *end = way + plan->ways_in.count;
	while (way < end) {
		uint32_t probe = way->probe;
		size_t guards_before = sites->guards.count;
		bool all = !site_is_placed(sites->offsets.items[probe]);
		for (; way < end && way->probe == probe; way++) {
			struct cursor code = elf_file_at(file, plan->code_base + way->branch);
			uint32_t conditions = 0;
			all = all && conditions_of_jump(code, &conditions) &&
			      !address_range_find(forbidden, (uint64_t)(code.data - file->bytes));
			if (!all)
				continue;
			VEC_PUSH(&sites->offsets, (uint64_t)(code.data - file->bytes));
			VEC_PUSH(&sites->guards,
			         (struct guard){ probe, way->is_taken ? conditions : ~conditions });
		}
		if (!all) {
			sites->guards.count = guards_before;
			sites->offsets.count = plan->probes.count + guards_before;
		}
	}
}

void sites_choose(const struct plan *plan, const struct elf_file *file, struct sites *sites)
{
	SCOPED(vec_free) address_range_list forbidden = { 0 };
	forbid_restartable(file, &forbidden);
	forbid_sleds(file, &forbidden);
	VEC_SORT(&forbidden, compare_address_ranges);
	SCOPED(decoder_free) struct decoder decoder = decoder_for(file);
	VEC_EACH (probe, &plan->probes) {
		const struct probe *last = &VEC_LAST(&plan->probes);
		uint64_t end = (uint64_t)probe->start + probe->value;
		// Of a function without debug info, the plan has only the first byte.
		bool is_entry = probe->value == 1 && probe != last;
		uint64_t base = plan->code_base, address = base + probe->offset;
		uint64_t site = cheap_fit(&decoder, file, address, base + end);
		if (!site_is_placed(site) || address_range_find(&forbidden, site))
			site = first_fit(&decoder, file, address,
			                 base + (is_entry ? probe[1].start : end));
		if (site == SITE_BEFORE_NEXT && probe != plan->probes.items &&
		    probe[-1].start + probe[-1].value == probe->offset)
			site = fit_after_call(&decoder, file, base + probe[-1].offset, address)
			               ?: site;
		if (site == SITE_BEFORE_NEXT && (probe == last || probe[1].start != end))
			site = SITE_NOWHERE;
		VEC_PUSH(&sites->offsets,
		         address_range_find(&forbidden, site) ? SITE_NOWHERE : site);
	}
	add_guards(plan, file, &forbidden, sites);
}

void sites_free(struct sites *sites)
{
	vec_free(&sites->offsets);
	vec_free(&sites->guards);
}

uint64_t site_of_start(const struct elf_file *file, uint64_t address)
{
	SCOPED(decoder_free) struct decoder decoder = decoder_for(file);
	return address ? first_fit(&decoder, file, address, address) : SITE_NOWHERE;
}
