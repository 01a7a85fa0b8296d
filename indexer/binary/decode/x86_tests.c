#include "indexer/binary/decode/x86_tests.h"

#include "indexer/binary/decode/x86_written.h"

enum { RAX = 0, RSP = 4, RBP = 5, REX_B = 1, REX_R = 4, TWO_BYTES = 0x0f00 };

// An instruction that has a ModRM byte.
struct operands {
	unsigned opcode;
	unsigned reg, member; // its middle field, as a register and as a part of the opcode
	unsigned other;       // the register of its last field, or NO_REGISTER for memory
	bool reads_memory;
};

static struct operands read_operands(const struct instruction *instruction, const uint8_t *bytes)
{
	uint8_t padded[20] = { 0 };
	const uint8_t *next = memcpy(padded, bytes, instruction->length);
	next += *next == 0x66;
	unsigned rex = (*next & 0xf0) == 0x40 ? *next++ : 0, high = rex & REX_B ? 8 : 0;
	struct operands operands = { *next == 0x0f ? TWO_BYTES | next[1] : *next };
	next += 1 + (*next == 0x0f);
	unsigned mode = *next >> 6, last = *next & 7;
	operands.member = *next >> 3 & 7;
	operands.reg = operands.member | (rex & REX_R ? 8 : 0);
	operands.other = mode == 3 ? last | high : NO_REGISTER;
	// The stack may hold an argument, and an index may be one that a switch looks up.
	operands.reads_memory = mode != 3 && last != RSP && (!mode || (last | high) != RBP);
	return operands;
}

static bool is_load(struct operands move)
{
	return move.reads_memory &&
	       (move.opcode == 0x8b || move.opcode == 0x63 || (move.opcode & ~0x09U) == 0x0fb6);
}

static bool is_comparison(struct operands test)
{
	return (test.opcode & ~3U) == 0x38 || (test.opcode & ~1U) == 0x84 ||
	       ((test.opcode & ~3U) == 0x80 && test.member == 7) ||
	       ((test.opcode & ~1U) == 0xf6 && !test.member);
}

// Whether the register was loaded or returned, when control comes to `user`.
static bool holds_loaded(const struct instruction *first, const struct instruction *user,
                         const uint8_t *bytes, unsigned reg)
{
	while (user-- > first) {
		const uint8_t *own = bytes + (user->address - first->address);
		if (user->operation == OP_CALL)
			return reg == RAX;
		if (x86_written_registers(own, user->length) >> reg & 1)
			return is_load(read_operands(user, own));
	}
	return false;
}

bool x86_branches_on_memory(const struct instruction *first, size_t count, const uint8_t *bytes)
{
	const struct instruction *at = first + count - 1;
	if (at->operation != OP_BRANCH || at-- == first)
		return false;
	while (at > first && (at->flags & INSN_MOVES))
		at--;
	struct operands test = read_operands(at, bytes + (at->address - first->address));
	if (!is_comparison(test))
		return false;
	bool has_two = test.opcode < 0x80 || (test.opcode & ~1U) == 0x84;
	return test.reads_memory ||
	       (test.other != NO_REGISTER && holds_loaded(first, at, bytes, test.other)) ||
	       (has_two && holds_loaded(first, at, bytes, test.reg));
}
