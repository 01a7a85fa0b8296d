// One machine instruction, reduced to what the call graph and the flow graph need.
#pragma once

#include "db/base/vec.h"

// Those from OP_BRANCH on end a basic block.
enum operation {
	OP_PLAIN,
	OP_PADDING, // does nothing, and may never be reached
	OP_CALL,
	OP_BRANCH, // a conditional jump
	OP_JUMP,
	OP_RETURN,
	OP_TRAP,
};

enum instruction_flag {
	INSN_INDIRECT = 1 << 0,    // a call or jump through a register or memory
	INSN_STORES = 1 << 1,      // writes memory, not through the stack or frame pointer
	INSN_SAVES_FRAME = 1 << 2, // saves the caller's frame pointer
	INSN_LINKS_FRAME = 1 << 3, // points the frame pointer at the stack
	INSN_PUSHES = 1 << 4,      // x86: pushes another register
	INSN_RELEASES = 1 << 5,    // gives stack back, as an epilogue does
	INSN_ADDS = 1 << 6, // adds two registers into `reg`, as a switch does before it jumps
	INSN_PAGE = 1 << 7, // AArch64: `reference` is a page, loaded into `reg`
	INSN_PAGE_OFFSET = 1 << 8,  // AArch64: `constant` may be an offset into such a page
	INSN_SLOT_LOAD = 1 << 9,    // AArch64: loads a word from `constant` past some register
	INSN_BEHIND_SLED = 1 << 10, // follows an exit or tail sled, so it leaves the function
	INSN_MARKER = 1 << 11,      // a sled that is jumped over, or a mark for branch protection
	INSN_SELECTS = 1 << 12,     // turns a condition into a value, or is too rare to know
	INSN_MOVES = 1 << 13,       // copies a value, or forms a constant or an address
	INSN_LEA = 1 << 14,         // x86: forms the address of its operand, and reads nothing
	INSN_COPIES = 1 << 15,      // x86: copies all of the register `source` into `reg`
};

enum { NO_REGISTER = 0xff };

struct instruction {
	uint64_t address;
	// The target of a direct call or jump; else the address that a PC-relative operand names,
	// which for an indirect one is where the target is kept; else 0.
	uint64_t reference;
	uint64_t constant; // an immediate or absolute displacement that could be an address, or 0
	uint16_t flags;
	uint8_t length;
	uint8_t operation; // enum operation
	// What INSN_ADDS, INSN_PAGE or an x86 move of 64 bits writes, or a call or jump goes
	// through; else NO_REGISTER.
	uint8_t reg;
	uint8_t source;          // of INSN_COPIES
	uint8_t displacement_at; // x86: where its memory operand has 32 bits of displacement, or 0
};

typedef VEC(struct instruction) instruction_list;

// Four bytes of code, which need not be aligned.
static inline uint32_t code_word_at(const uint8_t *bytes)
{
	uint32_t word;
	memcpy(&word, bytes, sizeof word);
	return word;
}

static inline uint64_t instruction_end(const struct instruction *instruction)
{
	return instruction->address + instruction->length;
}

static inline bool instruction_jumps(const struct instruction *instruction)
{
	return instruction->operation == OP_JUMP || instruction->operation == OP_BRANCH;
}

static inline bool instruction_jumps_directly(const struct instruction *instruction)
{
	return instruction_jumps(instruction) && !(instruction->flags & INSN_INDIRECT);
}

// Whether `diff` counts it. A longer marker than `endbr64` or `bti` is a sled.
static inline bool instruction_is_compared(const struct instruction *instruction)
{
	return instruction->operation != OP_PADDING &&
	       !(instruction->flags & INSN_MARKER && instruction->length > 4);
}
