#include "indexer/binary/decode/decoder.h"

#include "indexer/binary/decode/aarch64.h"
#include "indexer/binary/decode/libcapstone.h"
#include "indexer/binary/decode/x86_common.h"

#include <pthread.h>

struct capstone {
	const struct libcapstone *library;
	csh handle;
	cs_insn *decoded; // NULL if Capstone lacks the architecture
};

struct decoder decoder_for(const struct elf_file *file)
{
	return (struct decoder){ .machine = file->header.e_machine,
		                 .big_endian = file->big_endian,
		                 .is_64_bit = file->word_size == 8 };
}

void decoder_free(struct decoder *decoder)
{
	if (decoder->capstone && decoder->capstone->decoded) {
		decoder->capstone->library->cs_free(decoder->capstone->decoded, 1);
		decoder->capstone->library->cs_close(&decoder->capstone->handle);
	}
	free(decoder->capstone);
	decoder->capstone = NULL;
}

static bool choose_architecture(const struct decoder *decoder, cs_arch *architecture,
                                unsigned *mode)
{
	unsigned width = decoder->is_64_bit ? CS_MODE_64 : CS_MODE_32;
	*mode = decoder->big_endian ? (unsigned)CS_MODE_BIG_ENDIAN : 0;
	switch (decoder->machine) {
	case EM_X86_64:
		*architecture = CS_ARCH_X86;
		*mode = CS_MODE_64;
		return true;
	case EM_AARCH64:
		*architecture = CS_ARCH_ARM64;
		*mode = 0;
		return true;
	case EM_ARM:
		*architecture = CS_ARCH_ARM;
		return true;
	case EM_MIPS:
		*architecture = CS_ARCH_MIPS;
		*mode |= width;
		return true;
	case EM_PPC64:
		*architecture = CS_ARCH_PPC;
		*mode |= width;
		return true;
	case EM_S390:
		*architecture = CS_ARCH_SYSZ;
		return true;
#if CS_API_MAJOR >= 5
	case EM_RISCV:
		*architecture = CS_ARCH_RISCV;
		*mode = CS_MODE_RISCVC | (decoder->is_64_bit ? CS_MODE_RISCV64 : CS_MODE_RISCV32);
		return true;
#endif
	default:
		return false;
	}
}

static void open_capstone(const struct decoder *decoder, struct capstone *capstone)
{
	cs_arch architecture;
	unsigned mode;
	capstone->library = libcapstone_load();
	if (!choose_architecture(decoder, &architecture, &mode) ||
	    capstone->library->cs_open(architecture, (cs_mode)mode, &capstone->handle) != CS_ERR_OK)
		return;
	capstone->library->cs_option(capstone->handle, CS_OPT_DETAIL,
	                             architecture == CS_ARCH_X86 ? CS_OPT_ON : 0);
	capstone->decoded = capstone->library->cs_malloc(capstone->handle);
	if (!capstone->decoded)
		out_of_memory();
	// Capstone sorts a global x86 table, without a lock, when it first prints an instruction.
	const uint8_t *add = (const uint8_t *)"\x48\x83\xc0\x01";
	capstone->library->cs_disasm_iter(capstone->handle, &add, &(size_t){ 4 }, &(uint64_t){ 0 },
	                                  capstone->decoded);
}

static const struct capstone *capstone_of(struct decoder *decoder)
{
	static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
	if (!decoder->capstone) {
		decoder->capstone = xcalloc(1, sizeof *decoder->capstone);
		pthread_mutex_lock(&opening);
		open_capstone(decoder, decoder->capstone);
		pthread_mutex_unlock(&opening);
	}
	return decoder->capstone;
}

// Valid until the next call; NULL if the bytes cannot be decoded.
static const cs_insn *disassemble(struct decoder *decoder, const uint8_t *bytes, size_t size,
                                  uint64_t address)
{
	const struct capstone *capstone = capstone_of(decoder);
	bool decoded = capstone->decoded &&
	               capstone->library->cs_disasm_iter(capstone->handle, &bytes, &size, &address,
	                                                 capstone->decoded);
	return decoded ? capstone->decoded : NULL;
}

bool decoder_follows_flow(const struct decoder *decoder)
{
	return (decoder->machine == EM_X86_64 || decoder->machine == EM_AARCH64) &&
	       decoder->is_64_bit;
}

bool decoder_has_text(struct decoder *decoder)
{
	return capstone_of(decoder)->decoded;
}

static bool in_group(const cs_insn *decoded, uint8_t group)
{
	return memchr(decoded->detail->groups, group, decoded->detail->groups_count);
}

static enum operation x86_operation(const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_JMP:
	case X86_INS_LJMP:
		return OP_JUMP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
	case X86_INS_XBEGIN:
		return OP_BRANCH;
	case X86_INS_HLT:
	case X86_INS_UD0:
	case X86_INS_UD2:
		return OP_TRAP;
	case X86_INS_NOP:
	case X86_INS_INT3:
		return OP_PADDING;
	default:
		break;
	}
	if (in_group(decoded, CS_GRP_CALL))
		return OP_CALL;
	if (in_group(decoded, CS_GRP_RET) || in_group(decoded, CS_GRP_IRET))
		return OP_RETURN;
	return in_group(decoded, CS_GRP_JUMP) ? OP_BRANCH : OP_PLAIN;
}

bool decoder_read_uncommon(struct decoder *decoder, const uint8_t *bytes, size_t size,
                           uint64_t address, struct instruction *out)
{
	const cs_insn *decoded = disassemble(decoder, bytes, size, address);
	if (!decoded)
		return false;
	*out = (struct instruction){ .address = address,
		                     .length = (uint8_t)decoded->size,
		                     .operation = (uint8_t)x86_operation(decoded),
		                     .reg = NO_REGISTER };
	bool transfers = out->operation == OP_CALL || instruction_jumps(out);
	const cs_x86 *x86 = &decoded->detail->x86;
	for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count;
	     operand++) {
		if (operand->type == X86_OP_IMM)
			*(transfers ? &out->reference : &out->constant) = (uint64_t)operand->imm;
		else if (transfers)
			out->flags |= INSN_INDIRECT;
		if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			out->reference = instruction_end(out) + (uint64_t)operand->mem.disp;
	}
	if (x86->encoding.disp_offset && x86->encoding.disp_offset + 4U <= out->length)
		out->displacement_at = x86->encoding.disp_offset;
	return true;
}

bool decoder_read(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
                  struct instruction *out)
{
	if (decoder->machine == EM_AARCH64)
		return size >= AARCH64_LENGTH && aarch64_decode(bytes, address, out);
	uint8_t padded[X86_READ_AHEAD];
	const uint8_t *readable = bytes;
	if (UNLIKELY(size < sizeof padded))
		readable = memcpy(memset(padded, 0, sizeof padded), bytes, size);
	if (LIKELY(x86_common_decode(readable, address, out)))
		return out->length <= size;
	if (!decoder_read_uncommon(decoder, bytes, size, address, out))
		return false;
	out->flags |= INSN_SELECTS;
	return true;
}

size_t decoder_add_text(struct decoder *decoder, const uint8_t *bytes, size_t size,
                        uint64_t address, struct text *out)
{
	const cs_insn *decoded = disassemble(decoder, bytes, size, address);
	if (!decoded)
		return 0;
	text_add(out, decoded->mnemonic);
	if (decoded->op_str[0]) {
		text_add_char(out, ' ');
		text_add(out, decoded->op_str);
	}
	return decoded->size;
}
