// Most objects that need guards are not indexed, and decoding all of libc would take longer than
// a short recording does. So this looks for the instruction's bytes, and believes them only behind
// a load of one of the wanted numbers.
#include "indexer/record/guard_plan.h"

#include <capstone/capstone.h>

enum { X86_SIGACTION = 13, X86_SIGPROCMASK = 14, X86_MPROTECT = 10 };
enum { X86_EXECVE = 59, X86_EXECVEAT = 322 };
enum { ARM_MPROTECT = 226, ARM_EXECVE = 221, ARM_EXECVEAT = 281 };
enum { MOV_EAX = 0xb8, MOV_EAX_SIZE = 5 };

struct search {
	bool signals;
	const uint8_t *code;
	size_t size;
	uint64_t address;
	guard_list *guards;
	csh decoder; // 0 until it is needed
};

static uint32_t word_at(const uint8_t *bytes)
{
	uint32_t word;
	memcpy(&word, bytes, sizeof word);
	return word;
}

static void add_guard(struct search *search, size_t at, size_t length, uint8_t displacement_at)
{
	struct guard guard = { search->address + at, (uint8_t)length, displacement_at };
	memcpy(guard.code, search->code + at, length);
	VEC_PUSH(search->guards, guard);
}

static bool loads_wanted_number(const struct search *search, size_t at)
{
	if (search->code[at] != MOV_EAX)
		return false;
	// Behind a REX.B prefix, the same bytes load r8d.
	if (at && (search->code[at - 1] & 0xf7) == 0x41)
		return false;
	uint32_t number = word_at(search->code + at + 1);
	return number == X86_MPROTECT || number == X86_EXECVE || number == X86_EXECVEAT ||
	       (search->signals && (number == X86_SIGACTION || number == X86_SIGPROCMASK));
}

static bool only_sets_up_arguments(const cs_insn *instruction)
{
	static const unsigned plain[] = { X86_INS_MOV, X86_INS_MOVABS, X86_INS_MOVSXD, X86_INS_LEA,
		                          X86_INS_XOR, X86_INS_ADD,    X86_INS_SUB };
	for (size_t i = 0; i < COUNT_OF(plain); i++)
		if (instruction->id == plain[i])
			return true;
	return false;
}

static bool is_rip_relative(const cs_x86 *detail)
{
	for (uint8_t i = 0; i < detail->op_count; i++)
		if (detail->operands[i].type == X86_OP_MEM &&
		    detail->operands[i].mem.base == X86_REG_RIP)
			return true;
	return false;
}

// Guards [start, end) if its instructions can run from a copy.
static void guard_if_movable(struct search *search, size_t start, size_t end)
{
	if (!search->decoder) {
		if (cs_open(CS_ARCH_X86, CS_MODE_64, &search->decoder) != CS_ERR_OK)
			return;
		cs_option(search->decoder, CS_OPT_DETAIL, CS_OPT_ON);
	}
	cs_insn *decoded = NULL;
	size_t count =
	        cs_disasm(search->decoder, search->code + start, end - start, 0, 0, &decoded);
	size_t length = 0;
	uint8_t displacement_at = 0;
	for (size_t i = 0; i < count && only_sets_up_arguments(&decoded[i]); i++) {
		const cs_x86 *detail = &decoded[i].detail->x86;
		if (is_rip_relative(detail)) {
			if (displacement_at)
				break;
			displacement_at = (uint8_t)(length + detail->encoding.disp_offset);
		}
		length += decoded[i].size;
	}
	cs_free(decoded, count);
	if (length == end - start)
		add_guard(search, start, length, displacement_at);
}

static void consider_x86_call(struct search *search, size_t at)
{
	// The end of libc's syscall(): mov %r9,%r8; mov 8(%rsp),%r9.
	static const uint8_t any_call[] = { 0x4d, 0x89, 0xc8, 0x4c, 0x8b, 0x4c, 0x24, 0x08 };
	if (at >= sizeof any_call &&
	    !memcmp(search->code + at - sizeof any_call, any_call, sizeof any_call)) {
		add_guard(search, at - MOV_EAX_SIZE, MOV_EAX_SIZE, 0);
		return;
	}
	for (size_t back = MOV_EAX_SIZE; back <= LESSER(at, (size_t)GUARD_CODE_SIZE); back++) {
		if (!loads_wanted_number(search, at - back))
			continue;
		if (back == MOV_EAX_SIZE)
			add_guard(search, at - back, back, 0);
		else
			guard_if_movable(search, at - back, at);
		return;
	}
}

static void search_x86(struct search *search)
{
	// `syscall` is 0f 05, and its second byte is much the rarer.
	const uint8_t *end = search->code + search->size;
	for (const uint8_t *at = search->code + 1; at < end; at++) {
		at = memchr(at, 0x05, (size_t)(end - at));
		if (!at)
			break;
		if (at[-1] == 0x0f)
			consider_x86_call(search, (size_t)(at - 1 - search->code));
	}
}

static void search_aarch64(struct search *search)
{
	const uint32_t svc = 0xd4000001, mov_x8 = 0xd2800008, number_bits = 0xffff << 5;
	enum { LOOK_BACK = 4 * sizeof(uint32_t) };
	for (size_t at = LOOK_BACK; at + sizeof svc <= search->size; at += sizeof svc) {
		if (word_at(search->code + at) != svc)
			continue;
		for (size_t back = sizeof svc; back <= LOOK_BACK; back += sizeof svc) {
			uint32_t word = word_at(search->code + at - back);
			if ((word & ~number_bits) != mov_x8)
				continue;
			uint32_t number = (word & number_bits) >> 5;
			if (number == ARM_MPROTECT || number == ARM_EXECVE ||
			    number == ARM_EXECVEAT)
				add_guard(search, at, sizeof svc, 0);
			break;
		}
	}
}

void plan_guards_of(const struct elf_file *file, bool signals, guard_list *guards)
{
	struct search search = { .signals = signals, .guards = guards };
	VEC_EACH (segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		struct cursor code = elf_file_at(file, segment->p_vaddr);
		if (!code.size)
			continue;
		search.code = code.data;
		search.size = code.size;
		search.address = segment->p_vaddr;
		if (file->header.e_machine == EM_X86_64)
			search_x86(&search);
		else if (file->header.e_machine == EM_AARCH64)
			search_aarch64(&search);
	}
	if (search.decoder)
		cs_close(&search.decoder);
}
