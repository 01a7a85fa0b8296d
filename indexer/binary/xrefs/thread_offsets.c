#include "indexer/binary/xrefs/thread_offsets.h"

struct taking {
	const struct code_map *map;
	const struct part *part;
	const uint8_t *code;
	uint8_t *masked;
	thread_offset_list *offsets;
	uint32_t position;
};

static const uint8_t *bytes_of(const struct taking *job, const struct instruction *instruction)
{
	return job->code + (instruction->address - job->part->address);
}

static void mask(const struct taking *job, const uint8_t *field, uint32_t bits)
{
	uint32_t word = code_word_at(field) | bits;
	memcpy(job->masked + (field - job->code), &word, sizeof word);
}

static void add_offset(const struct taking *job, bool is_immediate, enum operand_kind kind,
                       uint32_t value)
{
	VEC_PUSH(job->offsets,
	         (struct thread_offset){ job->part->body, job->position + is_immediate, kind,
	                                 (int32_t)value });
}

// x86-64

static bool has_fs_prefix(const struct instruction *instruction, const uint8_t *bytes)
{
	enum { FS = 0x64, OPERAND_SIZE = 0x66, LOCK = 0xf0 };
	const uint8_t *last = bytes + instruction->length - 1;
	while (bytes < last && (*bytes == OPERAND_SIZE || *bytes == LOCK))
		bytes++;
	return *bytes == FS;
}

// Only the argument of __tls_get_addr() is a slot's address, and not its content.
static bool forms_got_address(const struct code_map *map, const struct instruction *instruction)
{
	return instruction->flags & INSN_LEA &&
	       instruction->reference - map->got_start < map->got_size;
}

// Above the thread pointer lie the C library's own fields, such as the stack protector's.
static bool x86_enters_storage(const struct taking *job, const struct instruction *instruction)
{
	const uint8_t *bytes = bytes_of(job, instruction);
	if (!has_fs_prefix(instruction, bytes))
		return forms_got_address(job->map, instruction);
	return !instruction->displacement_at ||
	       (int32_t)code_word_at(bytes + instruction->displacement_at) <= 0;
}

// `add` or `mov` of 32 bits to a register of 64
static bool takes_immediate(const struct instruction *instruction, const uint8_t *bytes)
{
	if ((bytes[0] & 0xfe) != 0x48)
		return false;
	return instruction->length == 6 ? bytes[1] == 0x05
	                                : instruction->length == 7 && (bytes[2] & 0xf8) == 0xc0 &&
	                                          (bytes[1] == 0x81 || bytes[1] == 0xc7);
}

static void take_x86(const struct taking *job, const struct instruction *instruction)
{
	const uint8_t *bytes = bytes_of(job, instruction);
	bool is_immediate = takes_immediate(instruction, bytes);
	if (instruction->reference || (!is_immediate && !instruction->displacement_at))
		return;
	const uint8_t *field =
	        bytes + (is_immediate ? instruction->length - 4 : instruction->displacement_at);
	uint32_t value = code_word_at(field);
	if (code_map_is_absolute(job->map, value))
		return;
	enum operand_kind kind = OPERAND_NUMBER;
	if (has_fs_prefix(instruction, bytes)) {
		if ((int32_t)value >= 0)
			return;
		bool adds_no_register = field[-1] == 0x25 && (field[-2] & 0xc7) == 0x04;
		kind = adds_no_register ? OPERAND_READS : OPERAND_POINTS;
	}
	mask(job, field, UINT32_MAX);
	add_offset(job, is_immediate, kind, value);
}

// AArch64

// mrs Xn, TPIDR_EL0
static bool aarch64_enters_storage(const struct taking *job, const struct instruction *instruction)
{
	return (code_word_at(bytes_of(job, instruction)) & ~31U) == 0xd53bd040;
}

// An offset comes in two halves, the upper first.
static const struct halves {
	uint32_t upper, lower; // the instructions, without their registers and numbers
	unsigned at, width;    // of the number
	unsigned register_at;  // where the lower names the upper's result
} forms[] = {
	{ 0x91400000, 0x91000000, 10, 12, 5 }, // add lsl #12, add
	{ 0xd2a00000, 0xf2800000, 5, 16, 0 },  // movz lsl #16, movk
};

static void take_aarch64(const struct taking *job, const struct instruction *instruction,
                         const struct halves *form)
{
	enum { MOST_BYTES_APART = 64 }; // bounds the work; a scheduler keeps them close
	const uint8_t *upper = bytes_of(job, instruction);
	const uint8_t *end = LESSER(upper + MOST_BYTES_APART, job->code + job->part->size);
	uint32_t bits = ((1U << form->width) - 1) << form->at, opcode = ~(bits | 0x3ff);
	if ((code_word_at(upper) & opcode) != form->upper)
		return;
	for (const uint8_t *lower = upper + 4; lower + 4 <= end; lower += 4) {
		if ((code_word_at(lower) & opcode) != form->lower ||
		    (code_word_at(lower) >> form->register_at & 31) != (code_word_at(upper) & 31))
			continue;
		mask(job, upper, bits);
		mask(job, lower, bits);
		add_offset(job, true, OPERAND_NUMBER,
		           (code_word_at(upper) & bits) >> form->at << form->width |
		                   (code_word_at(lower) & bits) >> form->at);
		return;
	}
}

const uint8_t *thread_offsets_take(const struct code_map *map, const struct listing *listing,
                                   const struct part *part, vec_u8 *scratch,
                                   thread_offset_list *offsets)
{
	struct taking job = { map, part, elf_file_at(map->file, part->address).data,
		              .offsets = offsets };
	bool is_x86 = map->file->header.e_machine == EM_X86_64, enters = false;
	uint32_t end = part->rows.first + part->rows.count;
	for (uint32_t row = part->rows.first; row < end && !enters; row++)
		enters = is_x86 ? x86_enters_storage(&job, &listing->instructions.items[row])
		                : aarch64_enters_storage(&job, &listing->instructions.items[row]);
	if (!enters)
		return job.code;
	scratch->count = 0;
	VEC_APPEND(scratch, job.code, part->size);
	job.masked = scratch->items;
	for (uint32_t row = part->rows.first; row < end; row++) {
		const struct instruction *next = &listing->instructions.items[row];
		if (!instruction_is_compared(next))
			continue;
		if (is_x86)
			take_x86(&job, next);
		for (size_t i = 0; !is_x86 && i < COUNT_OF(forms); i++)
			take_aarch64(&job, next, &forms[i]);
		job.position += 2;
	}
	return job.masked;
}

// A library counts from the start of its own block. A program counts from the thread pointer, which
// follows the block on x86-64, and on AArch64 comes two words before it.
uint64_t thread_symbols_base(const struct elf_file *file, bool is_executable)
{
	VEC_EACH (segment, &file->segments) {
		if (segment->p_type != PT_TLS || !is_executable)
			continue;
		uint64_t low_bits = GREATER(segment->p_align, 1U) - 1;
		if (file->header.e_machine != EM_X86_64)
			return THREAD_SPACE + 16 + ((segment->p_vaddr - 16) & low_bits);
		return THREAD_SPACE - segment->p_memsz -
		       (-(segment->p_vaddr + segment->p_memsz) & low_bits);
	}
	return THREAD_SPACE;
}
