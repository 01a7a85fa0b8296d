// The linker writes the offset of a thread-local variable into the code as a plain number. So in
// code that gets at thread-local storage, each number of a form that a relocation can have is left
// out of the digest, and compared as an operand.
#pragma once

#include "indexer/binary/flow/listing.h"

// A thread-local variable is given the address of this plus the offset that code has for it.
#define THREAD_SPACE (1ULL << 62)

struct thread_offset {
	uint32_t body, position; // as in `struct operand`
	uint32_t kind;           // OPERAND_NUMBER, unless it is surely an offset
	int32_t value;
};

typedef VEC(struct thread_offset) thread_offset_list;

// Appends those of `part`, and gives its code with all their bits set. That may be in `scratch`.
const uint8_t *thread_offsets_take(const struct code_map *map, const struct listing *listing,
                                   const struct part *part, vec_u8 *scratch,
                                   thread_offset_list *offsets);

// What to add to the value of a thread-local symbol, to get its address in THREAD_SPACE.
uint64_t thread_symbols_base(const struct elf_file *file, bool is_executable);
