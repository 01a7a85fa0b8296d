#include "indexer/binary/decode/aarch64.h"

enum { FRAME_POINTER = 29, LINK_REGISTER = 30, STACK_POINTER = 31 };

static uint32_t field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((1U << width) - 1);
}

static uint64_t sign_extend(uint32_t value, unsigned width)
{
	uint64_t sign = 1ULL << (width - 1);
	return (value ^ sign) - sign;
}

static void set_branch(struct instruction *out, enum operation operation, uint32_t word,
                       unsigned lowest, unsigned width)
{
	out->operation = (uint8_t)operation;
	out->reference = out->address + 4 * sign_extend(field(word, lowest, width), width);
}

static void classify_register_branch(uint32_t word, struct instruction *out)
{
	uint32_t kind = field(word, 21, 3);
	if (kind > 1) { // ret, retaa, eret
		out->operation = OP_RETURN;
		return;
	}
	out->operation = kind ? OP_CALL : OP_JUMP;
	out->flags = INSN_INDIRECT;
	out->reg = (uint8_t)field(word, 5, 5);
}

static void classify_control(uint32_t word, struct instruction *out)
{
	if ((word & 0x7c000000) == 0x14000000) // b, bl
		set_branch(out, word >> 31 ? OP_CALL : OP_JUMP, word, 0, 26);
	else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		set_branch(out, OP_BRANCH, word, 5, 19); // b.cond, cbz, cbnz
	else if ((word & 0x7e000000) == 0x36000000)      // tbz, tbnz
		set_branch(out, OP_BRANCH, word, 5, 14);
	else if ((word & 0x7e000000) == 0x74000000) // compare and branch
		set_branch(out, OP_BRANCH, word, 5, 9);
	else if ((word & 0xfe000000) == 0xd6000000)
		classify_register_branch(word, out);
	else if ((word & 0xffe0001f) == 0xd4200000) // brk
		out->operation = OP_TRAP;
	else if (word == 0xd503201f)
		out->operation = OP_PADDING;
	else if ((word & 0xfffffe1f) == 0xd503241f ||
	         (word & 0xffffff1f) == 0xd503231f) // bti, paciasp
		out->flags = INSN_MARKER;
}

static void classify_memory(uint32_t word, struct instruction *out)
{
	uint32_t base = field(word, 5, 5);
	bool pair = (word & 0x38000000) == 0x28000000, single = (word & 0x38000000) == 0x38000000;
	bool loads = field(word, 22, pair || field(word, 26, 1) ? 1 : 2);
	if ((word & 0x3b000000) == 0x18000000) { // a literal
		set_branch(out, OP_PLAIN, word, 5, 19);
	} else if (base == STACK_POINTER || base == FRAME_POINTER) {
		if (pair && field(word, 0, 5) == FRAME_POINTER &&
		    field(word, 10, 5) == LINK_REGISTER)
			out->flags = loads ? INSN_RELEASES : INSN_SAVES_FRAME;
	} else if ((word & 0xffc00000) == 0xf9400000) {
		out->flags = INSN_SLOT_LOAD;
		out->constant = 8 * (uint64_t)field(word, 10, 12);
	} else if ((pair || single) && !loads) {
		out->flags = INSN_STORES;
	}
}

static void classify_arithmetic(uint32_t word, struct instruction *out)
{
	uint8_t destination = (uint8_t)field(word, 0, 5);
	if ((word & 0x1f000000) == 0x10000000) { // adr, adrp
		uint64_t distance = sign_extend(field(word, 5, 19) << 2 | field(word, 29, 2), 21);
		bool page = word >> 31;
		out->reference = page ? (out->address & ~0xfffULL) + (distance << 12)
		                      : out->address + distance;
		out->flags = page ? INSN_PAGE : 0;
		out->reg = destination;
	} else if ((word & 0xffc00000) == 0x91000000) { // add x, x, #imm
		if (field(word, 5, 5) != STACK_POINTER) {
			out->flags = INSN_PAGE_OFFSET;
			out->constant = field(word, 10, 12);
		} else if (destination == FRAME_POINTER) {
			out->flags = INSN_LINKS_FRAME;
		}
	} else if ((word & 0xff000000) == 0x8b000000) { // add x, x, x
		out->flags = INSN_ADDS;
		out->reg = destination;
	} else if ((word & 0x1f200000) == 0x1a000000 || (word & 0x0e000000) == 0x0e000000) {
		out->flags =
		        INSN_SELECTS; // csel, ccmp, adc and their kin; all SIMD and floating point
	}
}

static bool only_moves(uint32_t word)
{
	return (word & 0x0a000000) == 0x08000000 || // loads and stores
	       (word & 0x1f800000) == 0x12800000 || // mov of a constant
	       (word & 0x7fe0ffe0) == 0x2a0003e0 || // mov of a register
	       (word & 0xffc00000) == 0x91000000;   // add x, x, #imm
}

bool aarch64_decode(const uint8_t *bytes, uint64_t address, struct instruction *out)
{
	uint32_t word; // little-endian, whatever the order of data
	memcpy(&word, bytes, sizeof word);
	*out = (struct instruction){ .address = address,
		                     .length = AARCH64_LENGTH,
		                     .reg = NO_REGISTER };
	uint32_t group = field(word, 25, 4);
	if (word >> 16 == 0) // udf
		out->operation = OP_TRAP;
	else if (group == 1 || group == 3 || (group == 0 && !(word >> 31)))
		return false;
	else if ((group & 0xe) == 0xa)
		classify_control(word, out);
	else if ((group & 5) == 4)
		classify_memory(word, out);
	else
		classify_arithmetic(word, out);
	out->flags |= only_moves(word) ? INSN_MOVES : 0;
	return true;
}
