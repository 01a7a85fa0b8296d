// What the index holds from the disassembly. Offsets are from `binary_facts.code_base`. Folded
// code is decoded once, and its calls and blocks name the first of its bodies.
#pragma once

#include "db/records/table.h"

enum sled_state { SLED_UNPATCHED, SLED_PATCHED, SLED_UNEXPECTED };

// A decoded sled site. Row N belongs to sled N.
struct sled_code {
	uint32_t bytes;        // a string of hex digits
	uint32_t instructions; // a string, joined by "; "; "" if there is no decoder
	uint32_t state;        // enum sled_state
	uint32_t jump;         // the call behind a tail sled, or NONE
};

enum code_flag {
	CODE_DECODED = 1 << 0,       // every instruction was decoded: its calls are all listed
	CODE_SETS_FRAME = 1 << 1,    // it links a frame-pointer record
	CODE_ADDRESS_TAKEN = 1 << 2, // code or data refers to it other than by a direct call
	CODE_CALLS_INDIRECTLY = 1 << 3,
	// It calls pthread_create or the like, itself or through bodies without an entry sled.
	CODE_STARTS_THREADS = 1 << 4,
	// Every way into its blocks is known: each is entered only at its start, and has a
	// dominator that can be trusted.
	CODE_FLOW_KNOWN = 1 << 5,
	CODE_UNLISTED_CALLERS = 1 << 6, // code that was not decoded may call it, or falls into it
	CODE_NEVER_RETURNS = 1 << 7,
	CODE_HAS_COLD_PARTS = 1 << 8,
	CODE_SIGNAL_HANDLER = 1 << 9, // likely: code that installs handlers refers to it
	// Beside its sleds, frame and return it only moves a few values, between registers and its
	// stack.
	CODE_TRIVIAL = 1 << 10,
	CODE_SELECTS = 1 << 11,       // it may choose between values without a branch
	CODE_JUMPS_IDLY = 1 << 12,    // behind a branch, it jumps to the very next instruction
	CODE_STORES_GLOBAL = 1 << 13, // an instruction of it names the variable that it writes
};

// Row N belongs to body N. Folded bodies have equal rows. A cold part has calls and blocks of its
// own; what they imply for the flags goes to its owner too.
struct body_code {
	uint32_t flags;
	struct span calls;   // in `calls`
	struct span callers; // in `callers`
	struct span blocks;  // in `blocks`
};

enum call_flag {
	CALL_TAIL = 1 << 0, // a jump out of the function
	CALL_CONDITIONAL = 1 << 1,
	CALL_INDIRECT = 1 << 2, // the target is not known
	CALL_IMPORT = 1 << 3,   // through the PLT or GOT
	CALL_INTERIOR = 1 << 4, // into the middle of `callee`, or into its cold part
};

// A call or tail jump, sorted by offset.
struct call {
	uint32_t offset;
	uint32_t caller;      // a body
	uint32_t callee;      // a body, or NONE
	uint32_t import;      // the symbol of a PLT or GOT target, or ""
	uint32_t instruction; // of a tail jump, as text; else ""
	uint16_t length;      // of the instruction
	uint16_t flags;
};

enum block_flag {
	BLOCK_EXITS = 1 << 0, // ends in a return or a tail jump
	// Decoding along the control flow leads here from the entry or a landing pad. Any other
	// block may be data.
	BLOCK_REACHED = 1 << 1,
	BLOCK_JOINS = 1 << 2,      // several blocks lead to it
	BLOCK_FALLS = 1 << 3,      // into the block that follows it
	BLOCK_DISPATCHES = 1 << 4, // through a switch's table, to any BLOCK_CASE of its function
	BLOCK_CASE = 1 << 5,
	BLOCK_JUMPS = 1 << 6,     // within its function, by block_jump() bytes from its own start
	BLOCK_JUMPS_FAR = 1 << 7, // by more than those bits hold
};

// The bits above the flags hold the signed distance of a jump.
enum { BLOCK_JUMP_SHIFT = 8 };

static inline int32_t block_jump(uint32_t flags)
{
	return (int32_t)flags >> BLOCK_JUMP_SHIFT;
}

// Whether it chooses between successors.
static inline bool block_branches(uint32_t flags)
{
	return (flags & BLOCK_DISPATCHES) ||
	       ((flags & BLOCK_FALLS) && (flags & (BLOCK_JUMPS | BLOCK_JUMPS_FAR | BLOCK_EXITS)));
}

// A basic block, sorted by offset. A call ends one only if it never returns. Padding is in none.
struct block {
	uint32_t offset, size;
	// The nearest block that runs to its end on every path to here. NONE for the entry, and
	// where paths from landing pads arrive.
	uint32_t dominator;
	uint32_t flags;
};

// Row N belongs to body N. It is equal for code that differs only in addresses and padding.
struct code_digest {
	uint64_t hash;
};

// clang-format off
#define CODE_TABLES(X) \
	X(INDEX_SLED_CODE, sled_code, sled_code, struct sled_code, 0, 0) \
	X(INDEX_BODY_CODE, body_code, body_code, struct body_code, 0, \
	  DELTA(body_code, calls.first) | DELTA(body_code, callers.first) | \
	  DELTA(body_code, blocks.first)) \
	X(INDEX_CALLS, calls, call, struct call, 4, DELTA(call, offset) | DELTA(call, caller)) \
	X(INDEX_CALLERS, callers, caller, uint32_t, 0, 1) /* calls, by callee */ \
	X(INDEX_BLOCKS, blocks, block, struct block, 4, \
	  DELTA(block, offset) | DELTA(block, dominator)) \
	X(INDEX_STORES, stores, store, uint32_t, 4, 1) /* offsets of instructions that write memory */

#define DIGEST_TABLES(X) X(INDEX_CODE_DIGESTS, code_digests, code_digest, struct code_digest, 0, 0)
// clang-format on
