// What the addresses in each body's instructions name. A code digest leaves them out, and `diff`
// compares them by these.
#pragma once

#include "db/records/table.h"

// A variable, a vtable or the like. Sorted by address. That of a thread-local variable is made up,
// and has in its low half the offset that code uses.
struct data_symbol {
	uint64_t address;
	uint32_t name;       // a hash of it, without what compilers add to tell namesakes apart
	uint32_t short_name; // as the source has it, hashed as by name_short_hash(); or 0
	uint32_t is_dynamic; // other binaries know it by that name
	uint32_t reserved;
};

enum operand_kind {
	OPERAND_READS,  // `target` is a data symbol, which it reads or writes
	OPERAND_POINTS, // the same, but it only forms the address, and may mean a neighbour
	OPERAND_CODE,   // `target` is a body
	OPERAND_LINKED, // `target` is the hash of a name that the loader resolves
	// `offset` is a number that may be a thread-local variable's offset. `target` is that data
	// symbol, or NONE.
	OPERAND_NUMBER,
};

// Sorted by body and position. An address that no symbol names has no row.
struct operand {
	uint32_t body;
	uint32_t position; // twice the instructions before it that a digest counts, plus 1 for an
	                   // immediate
	uint32_t kind;     // enum operand_kind
	uint32_t target;
	uint32_t offset; // into the target
};

// clang-format off
#define OPERAND_TABLES(X) \
	X(INDEX_DATA_SYMBOLS, data_symbols, data_symbol, struct data_symbol, 8, \
	  DELTA(data_symbol, address)) \
	X(INDEX_OPERANDS, operands, operand, struct operand, 4, DELTA(operand, body))
// clang-format on
