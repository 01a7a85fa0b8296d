#include "indexer/binary/code/references.h"

#include "indexer/binary/decode/aarch64.h"

static const struct call_target *target_at(const struct code_map *map, uint64_t address)
{
	return code_map_target(map, code_map_holds(map, address) ? &map->entries : &map->slots,
	                       address);
}

// The two halves of an A64 address may be far apart, so each page is tried with each offset.
static void list_pages(const struct code_map *map, const struct listing *listing, bool with_data,
                       vec_u64 *addresses)
{
	SCOPED(vec_free) vec_u64 pages = { 0 };
	SCOPED(vec_free) vec_u32 offsets = { 0 };
	VEC_EACH (instruction, &listing->instructions) {
		uint64_t page = instruction->reference;
		if (instruction->flags & INSN_PAGE_OFFSET)
			VEC_PUSH(&offsets, (uint32_t)instruction->constant);
		else if (instruction->flags & INSN_PAGE &&
		         (with_data || (page < map->code_end && (page | 0xfff) >= map->code_base)))
			VEC_PUSH(&pages, page);
	}
	vec_u64_sort_unique(&pages);
	vec_u32_sort_unique(&offsets);
	VEC_EACH (page, &pages)
		VEC_EACH (offset, &offsets)
			VEC_PUSH(addresses, *page + *offset);
}

void references_list(const struct code_map *map, const struct listing *listing, bool with_data,
                     vec_u64 *addresses)
{
	bool x86 = map->file->header.e_machine == EM_X86_64;
	bool absolute = x86 && map->file->header.e_type == ET_EXEC;
	addresses->count = 0;
	if (!x86)
		list_pages(map, listing, with_data, addresses);
	VEC_EACH (instruction, &listing->instructions) {
		if (instruction->operation != OP_PLAIN || instruction->flags & INSN_PAGE)
			continue;
		if (instruction->reference)
			VEC_PUSH(addresses, instruction->reference);
		if (absolute && instruction->constant >= map->code_base)
			VEC_PUSH(addresses, instruction->constant);
	}
}

// Loading an import's address counts as calling it: compilers do so for a call in a loop.
unsigned references_flag(const struct code_map *map, const vec_u64 *addresses, unsigned flag)
{
	unsigned own = 0;
	VEC_EACH (address, addresses) {
		const struct call_target *target = target_at(map, *address);
		if (target) {
			code_map_flag(map, target->body, flag);
			own |= target_caller_flags(target);
		}
	}
	return own;
}

static void may_reach(const struct code_map *map, uint64_t address)
{
	const struct call_target *target = target_at(map, address);
	if (target)
		code_map_flag(map, target->body, CODE_UNLISTED_CALLERS);
}

// Tries each four bytes as a displacement or an address, where the byte before allows one.
static void scan_x86(const struct code_map *map, struct cursor code, uint64_t address)
{
	bool absolute = map->file->header.e_type == ET_EXEC;
	for (size_t at = 1; at + 4 <= code.size; at++) {
		uint8_t before = code.data[at - 1];
		int32_t value;
		memcpy(&value, code.data + at, sizeof value);
		bool branch = (before & 0xfe) == 0xe8 || (before & 0xf0) == 0x80;
		if (branch || (before & 0xc7) == 0x05)
			may_reach(map, address + at + 4 + (uint64_t)value);
		if (absolute && code_map_holds(map, (uint32_t)value))
			may_reach(map, (uint32_t)value);
	}
}

static void scan_aarch64(const struct code_map *map, struct cursor code, uint64_t address)
{
	uint64_t page = 0;
	for (size_t at = -address % AARCH64_LENGTH; at + AARCH64_LENGTH <= code.size;
	     at += AARCH64_LENGTH) {
		struct instruction next;
		if (!aarch64_decode(code.data + at, address + at, &next))
			continue;
		if (next.flags & INSN_PAGE)
			page = next.reference;
		else if (next.flags & INSN_PAGE_OFFSET)
			may_reach(map, page + next.constant);
		else if (next.reference)
			may_reach(map, next.reference);
	}
}

void references_flag_undecoded(const struct code_map *map, uint64_t address, uint64_t size)
{
	struct cursor code = elf_file_at(map->file, address);
	code.size = LESSER(code.size, size);
	if (map->file->header.e_machine == EM_X86_64)
		scan_x86(map, code, address);
	else
		scan_aarch64(map, code, address);
}

static void flag_section_gaps(const struct code_map *map, uint64_t start, uint64_t end)
{
	for (const struct body *body = map->bodies; body < map->bodies + map->body_count; body++) {
		if (body->address >= end)
			break;
		if (body->address > start)
			references_flag_undecoded(map, start, body->address - start);
		start = GREATER(start, body->address + body->size);
	}
	if (start < end)
		references_flag_undecoded(map, start, end - start);
}

void references_flag_gaps(const struct code_map *map)
{
	if (!map->body_count)
		return;
	VEC_EACH (section, &map->file->sections)
		if (section->header.sh_flags & SHF_EXECINSTR && !section_is_plt(section))
			flag_section_gaps(map, section->header.sh_addr,
			                  section->header.sh_addr + section->header.sh_size);
}
