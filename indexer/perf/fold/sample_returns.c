#include "indexer/perf/fold/sample_returns.h"

#include "db/tables/index_search.h"

// Where the call in a patched sled ends.
enum { X86_64_SLED_RETURN = 11, AARCH64_SLED_RETURN = 16 };

// A patched sled calls XRay's trampoline, where the file has only nops.
static bool ends_in_sled(const struct index *index, const struct body *body, uint64_t address)
{
	if (!body->xray_id || body->xray_id > index_xray_function_count(index))
		return false;
	struct span sleds = index_xray_function(index, body->xray_id - 1)->sleds;
	bool is_x86 = index_facts(index)->machine == EM_X86_64;
	for (uint32_t i = 0; i < sleds.count; i++) {
		const struct sled *sled = index_sled(index, sleds.first + i);
		// An exit sled of x86-64 jumps there instead.
		if (address == sled->address + (is_x86 ? X86_64_SLED_RETURN : AARCH64_SLED_RETURN))
			return sled->kind <= SLED_ENTRY_ARGUMENT &&
			       !(is_x86 && sled->kind == SLED_EXIT);
	}
	return false;
}

static bool follows_listed_call(const struct index *index, uint64_t address)
{
	uint64_t offset = address - index_facts(index)->code_base;
	uint32_t next = item_lower_bound(&index->item, INDEX_CALLS, offset);
	const struct call *call = next ? index_call(index, next - 1) : NULL;
	return call && call->offset + call->length == offset && !(call->flags & CALL_TAIL);
}

// The length of `call r/m` (FF /2) with this ModRM byte and the byte after it.
static size_t x86_indirect_call_length(uint8_t modrm, uint8_t sib)
{
	unsigned mode = modrm >> 6, base = modrm & 7;
	if (mode == 3)
		return 2;
	size_t length = base == 4 ? 3 : 2;
	if (mode == 0)
		return length + ((base == 4 ? sib & 7 : base) == 5 ? 4 : 0);
	return length + (mode == 1 ? 1 : 4);
}

// x86 cannot be decoded backwards, so this asks whether any call could end here.
static bool x86_follows_call(const struct elf_file *file, uint64_t address)
{
	enum { CALL_RELATIVE = 0xe8, GROUP_5 = 0xff, CALL_INDIRECT_FORM = 2, LONGEST_CALL = 7 };
	for (size_t length = 2; length <= LONGEST_CALL; length++) {
		struct cursor code = elf_file_at(file, address - length);
		uint8_t opcode = cursor_u8(&code), modrm = cursor_u8(&code), sib = cursor_u8(&code);
		if (opcode == CALL_RELATIVE && length == 5)
			return true;
		if (opcode == GROUP_5 && (modrm >> 3 & 7) == CALL_INDIRECT_FORM &&
		    x86_indirect_call_length(modrm, sib) == length)
			return true;
	}
	return false;
}

static bool aarch64_follows_call(const struct elf_file *file, uint64_t address)
{
	struct cursor code = elf_file_at(file, address - 4);
	code.big_endian = false;
	uint32_t word = cursor_u32(&code);
	bool is_bl = (word & 0xfc000000) == 0x94000000;
	bool is_blr = (word & 0xfefff000) == 0xd63f0000; // with or without authentication
	return address % 4 == 0 && (is_bl || is_blr);
}

bool address_is_sigreturn(const struct elf_file *file, uint64_t address)
{
	// mov $15, %rax; syscall
	static const uint8_t x86_64[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
	struct cursor code = elf_file_at(file, address);
	const uint8_t *bytes = cursor_bytes(&code, sizeof x86_64);
	return bytes && !memcmp(bytes, x86_64, sizeof x86_64);
}

static enum return_check check_bytes(const struct elf_file *file, uint64_t address)
{
	switch (file->elf ? file->header.e_machine : EM_NONE) {
	case EM_X86_64:
	case EM_386:
		return x86_follows_call(file, address) ? RETURN_CONFIRMED : RETURN_REFUTED;
	case EM_AARCH64:
		return aarch64_follows_call(file, address) ? RETURN_CONFIRMED : RETURN_REFUTED;
	default:
		return RETURN_UNCHECKED;
	}
}

enum return_check return_address_check(const struct index *index, const struct elf_file *file,
                                       uint64_t address)
{
	if (address_is_sigreturn(file, address))
		return RETURN_FROM_SIGNAL;
	uint32_t body = index_body_at(index, address - 1);
	if (body == NONE)
		return check_bytes(file, address);
	if (ends_in_sled(index, index_body(index, body), address))
		return RETURN_CONFIRMED;
	if (body >= index_body_code_count(index))
		return check_bytes(file, address);
	if (follows_listed_call(index, address))
		return RETURN_CONFIRMED;
	return index_body_code(index, body)->flags & CODE_DECODED ? RETURN_REFUTED
	                                                          : check_bytes(file, address);
}
